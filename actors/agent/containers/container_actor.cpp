#include "actors/agent/containers/container_actor.h"

#include <fmt/core.h>

#include "actors/runtime/wire_values.h"
#include "messages/internal/runtime.capnp.h"
#include "messages/message.h"
#include "policies/model/ids.h"

namespace heddle {
namespace {

class ContainerActor final : public Actor {
 public:
  ContainerActor(Context& context, Machine& machine, Address agent, ApplicationId application,
                 ContainerId id, uint32_t attempt)
      : context_(context),
        machine_(machine),
        agent_(std::move(agent)),
        application_(application),
        id_(id),
        attempt_(attempt) {}

  void start() override { ask_for_record(); }

  void receive(const Address& /*from*/, const Message& message) override {
    switch (message.type()) {
      case kType<wire::Tick>:
        if (!record_) ask_for_record();
        break;
      case kType<wire::ContainerRecord>:
        take_record(message);
        break;
      case kType<wire::Launch>:
        if (stage_ == Stage::preparing) launch_ = message;
        break;
      case kType<wire::Shipment>:
        if (stage_ == Stage::preparing) shipped_files_ = message;
        break;
      case kType<wire::EndContainer>:
        machine_.request(message);
        enter(Stage::stopping);
        break;
      default:
        break;
    }
    if (can_start()) {
      machine_.start(id_, launch_, shipped_files_);
      enter(Stage::launched);
    }
  }

 private:
  enum class Stage { preparing, launched, stopping, ended };

  void ask_for_record() {
    machine_.request(Message::make<wire::DescribeContainer>([&](auto describe) {
      describe.setContainer(id_.value);
      to_wire(application_, describe.initApplication());
      describe.setAttempt(attempt_);
    }));
    context_.send_after(std::chrono::seconds(1), Message::make<wire::Tick>());
  }

  void take_record(const Message& message) {
    record_ = from_wire(message.as<wire::ContainerRecord>());
    context_.send(agent_, message);
    if (record_->finished()) {
      enter(Stage::ended);
      context_.log(LogLevel::debug, fmt::format("Ended with exit status {}. {}",
                                                record_->exit_status, record_->diagnostics));
      context_.stop();
    } else if (record_->stop_request) {
      enter(Stage::stopping);
    } else if (record_->running()) {
      enter(Stage::launched);
    } else if (record_->launch && stage_ == Stage::preparing) {
      launch_ = record_->launch;
    }
  }

  bool can_start() const {
    return stage_ == Stage::preparing && record_ && !record_->lacks_gpus() && launch_ &&
           (shipped_files_ || !launch_.as<wire::Launch>().getShipsFiles());
  }

  // Stages only advance. Past the first, the Launch and the shipped files are dropped to free their
  // memory.
  void enter(Stage stage) {
    stage_ = std::max(stage_, stage);
    launch_ = {};
    shipped_files_ = {};
  }

  Context& context_;
  Machine& machine_;
  const Address agent_;
  const ApplicationId application_;
  const ContainerId id_;
  const uint32_t attempt_;
  Stage stage_ = Stage::preparing;
  std::optional<ContainerRecord> record_;
  Message launch_;
  Message shipped_files_;
};

}  // namespace

ActorFactory container_actor(Machine& machine, Address agent, const ContainerRecord& record) {
  return [&machine, agent = std::move(agent), application = record.application, id = record.id,
          attempt = record.attempt](Context& context) {
    return std::make_unique<ContainerActor>(context, machine, agent, application, id, attempt);
  };
}

}  // namespace heddle
