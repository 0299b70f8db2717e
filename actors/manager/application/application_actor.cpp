#include "actors/manager/application/application_actor.h"

#include <fmt/core.h>

#include "actors/manager/application/application_desk.h"
#include "actors/manager/application/master_job.h"
#include "actors/manager/application/task_job.h"
#include "actors/manager/application/wait_explainer.h"
#include "actors/manager/calls.h"
#include "actors/manager/publisher.h"
#include "actors/manager/queue/leaf_queue.h"
#include "actors/manager/store/store_keys.h"
#include "messages/internal/runtime.capnp.h"

namespace heddle {
namespace {

// A settled application's actor lingers after a call, as the client usually makes more. A busy
// manager settles hundreds a second, so the time grows with the containers to reload.
constexpr Duration kLeastLinger = std::chrono::milliseconds(100);
constexpr Duration kLingerPerRun = std::chrono::milliseconds(5);
constexpr Duration kMostLinger = std::chrono::seconds(3);
constexpr Duration kWaitForAdmission = std::chrono::seconds(3);
// The most messages held while the store is read. The rest are dropped, and their senders retry.
constexpr size_t kMostEarlyMessages = 256;

// Figures that change with every container go to the lists no more often than this.
constexpr Duration kFiguresInterval = std::chrono::seconds(1);

bool asks_whether_ended(const Message& message) {
  return message.type() == kType<wire::ContainerNews> &&
         message.as<wire::ContainerNews>().getContainers().size() == 0;
}

Message first_or_null(const std::vector<Message>& records) {
  return records.empty() ? Message() : records.front();
}

// An application whose state is known, from the store or from its submission.
class Application {
 public:
  Application(Context& context, Alarm& alarm, StoreClient& store, EnvironmentPtr environment,
              ApplicationState state, MasterJobRecords records)
      : context_(context),
        alarm_(alarm),
        store_(store),
        environment_(std::move(environment)),
        state_(std::move(state)),
        workload_(state_.summary().hasAttempt() ? make_master_job(parts_, std::move(records))
                                                : make_task_job(parts_, std::move(records.job))) {
    if (!state_.committed_record() || state_.settled()) return;
    publish();
    leave_former_queue();
  }

  void receive(const Address& from, const Message& message) {
    switch (message.type()) {
      case kType<wire::Admitted>:
        return desk_.take_submission(
            message.as<wire::Admitted>().getReplyTo(),
            message.as<wire::Admitted>().getRecord().getSummary().getUser());
      case kType<wire::Call>:
        last_call_ = context_.now();
        explainer_.was_read();
        return desk_.take_call(message.as<wire::Call>());
      case kType<wire::MoveAdmitted>:
        return desk_.take_move(message.as<wire::MoveAdmitted>());
      case kType<wire::Standing>:
        return desk_.take_standing(explainer_.take_standing(message).as<wire::Standing>());
      case kType<wire::StoreReply>:
        return take_store_reply(message.as<wire::StoreReply>());
      case kType<wire::ApplicationAnswer>:
        return take_answer(message.as<wire::ApplicationAnswer>());
      case kType<wire::ContainerNews>:
        if (asks_whether_ended(message) && state_.end_is_committed() && workload_->idle()) {
          context_.send(from, application_ended(state_.id()));
        }
        return workload_->receive(from, message);
      case kType<wire::RollCall>:
        if (from == queue_ && !withdrawn_) speaker_.begin_generation();
        return;
      case kType<wire::Taken>:
        farewells_.erase(from);
        return;
      case kType<wire::Published>:
        return publisher_.take(message.as<wire::Published>());
      case kType<wire::Republish>:
        if (state_.committed_record()) publish();
        return;
      case kType<wire::Tick>:
        tick();
        [[fallthrough]];
      default:
        return workload_->receive(from, message);
    }
  }

  // Does whatever the last message has made due.
  void advance() {
    if (!state_.ended()) follow_lifetime();
    workload_->advance();
    if (state_.committed_record() && !state_.settled()) {
      explainer_.advance();
      tell_scheduler();
      publish_figures();
    }
    // Settle only once the metrics actor has acknowledged the end, since a settled application does
    // not publish again after a crash.
    if (withdrawn_ && workload_->idle() && publisher_.idle() && farewells_.empty() &&
        !state_.settled()) {
      state_.edit([](wire::ApplicationRecord::Builder out) {
        out.setSettled(true);
        out.disownUnrounded();
      });
      workload_->settle();
    }
    if (state_.has_changes() && store_.idle()) {
      StoreWork work = state_.begin_commit(context_.now());
      workload_->add_to_commit(work);
      store_.send(work);
    }
    desk_.answer_what_is_ready();
    if (!state_.settled() || !store_.idle() || !publisher_.idle() || !desk_.idle() ||
        !workload_->idle()) {
      return;
    }
    const Duration linger = std::clamp(kLingerPerRun * static_cast<int64_t>(state_.run_count()),
                                       kLeastLinger, kMostLinger);
    if (context_.now() < last_call_ + linger) return alarm_.set_for(last_call_ + linger);
    context_.stop_if_idle();
  }

 private:
  void tick() {
    if (!speaker_.can_speak()) ensure_queue();
    speaker_.tick();
    publisher_.tick();
    std::erase_if(farewells_, [this](const auto& each) { return !context_.exists(each.first); });
    for (auto& [queue, farewell] : farewells_) farewell.tick();
  }

  void follow_lifetime() {
    const auto deadline = state_.deadline();
    if (!deadline) return;
    if (context_.now() < *deadline) return alarm_.set_for(*deadline);
    const Duration lifetime = *deadline - time_from_micros(state_.summary().getSubmittedAt());
    state_.kill(fmt::format("Killed at the end of its lifetime of {:g} s.", to_seconds(lifetime)),
                context_.now());
  }

  void take_store_reply(wire::StoreReply::Reader reply) {
    if (store_.answers(reply) && reply.hasFailure() && !state_.committed_record()) {
      desk_.refuse_all(reply_refusal(
          fmt::format("the job was not accepted, because {}", view(reply.getFailure()))));
      return context_.stop();
    }
    if (!store_.take(reply)) return;
    const Message before = state_.committed_record();
    const bool had_ended = state_.end_is_committed();
    workload_->committed(state_.end_commit());
    const auto record = state_.committed_record().as<wire::ApplicationRecord>();
    if (before.bytes().data() == state_.committed_record().bytes().data() || record.getSettled())
      return;
    // Publish before replying to any client, so that the client's next list shows the change.
    publish();
    if (!before) {
      return context_.log(LogLevel::info,
                          fmt::format("accepted from {} into {}",
                                      view(record.getSummary().getUser()), queue_.name()));
    }
    follow_terms(before.as<wire::ApplicationRecord>().getSummary(), record.getSummary());
    if (had_ended || !state_.end_is_committed() || desk_.has_kill_to_record()) return;
    const bool succeeded = record.getSummary().getFinalStatus() == wire::FinalStatus::SUCCEEDED;
    context_.log(LogLevel::info,
                 succeeded ? "succeeded" : fmt::format("ended: {}", view(record.getDiagnostics())));
  }

  void follow_terms(wire::ApplicationSummary::Reader before, wire::ApplicationSummary::Reader now) {
    if (now.getPriority() != before.getPriority()) speaker_.begin_generation();
    if (now.getQueue() == before.getQueue()) return;
    context_.log(LogLevel::info, fmt::format("moved to {}", view(now.getQueue())));
    queue_ = Address(ActorKind::queue, view(now.getQueue()));
    speaker_.redirect(queue_);
    leave(view(before.getQueue()));
  }

  // Repeats the MovedOut notice, which the old queue may lack if this actor crashed after the move.
  void leave_former_queue() {
    if (state_.record().hasFormerQueue()) leave(view(state_.record().getFormerQueue()));
  }

  void leave(std::string_view queue) {
    const Address former(ActorKind::queue, queue);
    farewells_.erase(queue_);  // The application may have come back to it.
    Resender& farewell = farewells_.try_emplace(former, context_, alarm_, former).first->second;
    farewell.send(Message::make<wire::MovedOut>());
  }

  void publish_figures() {
    if (published_version_ == state_.version() || !publisher_.idle()) return;
    const Time due = published_at_ + std::max(kFiguresInterval, publisher_.rest());
    const bool final = state_.end_is_committed() && workload_->idle();
    final || context_.now() >= due ? publish() : alarm_.set_for(due);
  }

  void publish() {
    published_version_ = state_.version();
    published_at_ = context_.now();
    publisher_.publish([this](wire::Publication::Builder publication) {
      publication.setApplication(state_.committed_summary());
      complete_summary(state_, *workload_, published_at_, publication.getApplication());
    });
  }

  void take_answer(wire::ApplicationAnswer::Reader answer) {
    const Speaker::Heard heard = speaker_.hear(answer.getStamp());
    workload_->take_answer(answer, heard);
    if (heard.answered && withdrawing_) withdrawn_ = true;
  }

  // Starts the queue's actor if it is missing, as that of a dynamic or removed queue is after a
  // restart or once it has expired.
  void ensure_queue() {
    if (!context_.exists(queue_))
      context_.spawn(queue_, leaf_queue(environment_->live_settings,
                                        {environment_->options.most_tasks,
                                         environment_->options.default_attempts,
                                         environment_->options.most_attempts},
                                        application_actor(environment_)));
  }

  void tell_scheduler() {
    if (!withdrawing_ && state_.end_is_committed() && !workload_->lingers()) {
      withdrawing_ = true;
      speaker_.begin_generation();
    }
    if (!speaker_.can_speak() || withdrawn_) return;
    const bool snapshot = speaker_.owes_snapshot();
    const bool has_news = workload_->has_demand() || explainer_.has_question();
    if (!snapshot && (state_.ended() || !has_news)) return;
    ensure_queue();
    speaker_.speak<wire::Demand>([&](wire::Demand::Builder demand) {
      to_wire(state_.id(), demand.initApplication());
      demand.setFinished(withdrawing_);
      if (!withdrawing_) workload_->write_demand(demand, snapshot);
      explainer_.write_question(demand);
      if (!snapshot) return;
      const auto summary = state_.committed_summary();
      demand.setUser(summary.getUser());
      demand.setPriority(summary.getPriority());
      demand.setSubmittedAt(summary.getSubmittedAt());
      demand.setNodeKind(state_.record().getNodeKind());
    });
  }

  Context& context_;
  Alarm& alarm_;
  StoreClient& store_;
  EnvironmentPtr environment_;
  ApplicationState state_;
  Address queue_{ActorKind::queue, view(state_.summary().getQueue())};
  Speaker speaker_{context_, alarm_, queue_};
  const ApplicationParts parts_{context_, alarm_, *environment_, state_, speaker_};
  std::unique_ptr<Workload> workload_;
  ApplicationDesk desk_{parts_, *workload_};
  WaitExplainer explainer_{parts_, *workload_};
  Publisher publisher_{context_, alarm_};
  uint64_t published_version_ = 0;
  Time published_at_{};
  std::map<Address, Resender> farewells_;  // To former queues that have yet to confirm the move.
  bool withdrawing_ = false;  // The scheduler is being told that the application has ended.
  bool withdrawn_ = false;
  Time last_call_{};
};

// Holds messages until the store says whether the application exists.
class ApplicationActor final : public Actor {
 public:
  ApplicationActor(Context& context, EnvironmentPtr environment)
      : context_(context), environment_(std::move(environment)) {}

  void start() override {
    StoreWork work;
    for (const auto kind : {store_keys::kApplications, store_keys::kJobs, store_keys::kMasters,
                            store_keys::kAttempts, store_keys::kContainers}) {
      work.reads.push_back(store_keys::key(kind, context_.self().name()));
    }
    store_.send(work);
  }

  void receive(const Address& from, const Message& message) override {
    if (message.type() == kType<wire::Tick>) {
      alarm_.rang();
      store_.tick();
    }
    if (application_) {
      application_->receive(from, message);
    } else if (message.type() == kType<wire::StoreReply>) {
      take_load(message.as<wire::StoreReply>());
    } else if (message.type() != kType<wire::Tick> && early_.size() < kMostEarlyMessages) {
      early_.emplace_back(from, message);
    }
    if (!application_ && absent_) take_early_when_absent();
    if (application_) application_->advance();
  }

 private:
  uint32_t version_base() { return static_cast<uint32_t>(context_.random()) | 1; }

  void take_load(wire::StoreReply::Reader reply) {
    if (!store_.take(reply)) return;
    const auto entries = reply.getEntries();
    if (entries.size() == 0) {
      absent_ = context_.now();
      return;
    }
    begin({entries, version_base()},
          {first_or_null(records_under<wire::Job>(entries, store_keys::kJobs)),
           first_or_null(records_under<wire::MasterSpec>(entries, store_keys::kMasters)),
           records_under<wire::AttemptRecord>(entries, store_keys::kAttempts)});
  }

  void begin(ApplicationState state, MasterJobRecords records) {
    application_.emplace(context_, alarm_, store_, environment_, std::move(state),
                         std::move(records));
    for (const auto& [from, message] : std::exchange(early_, {}))
      application_->receive(from, message);
  }

  // Handles held messages when the store has no such application. The actor waits a while before it
  // stops, because the queue that spawned it may not have sent Admitted yet.
  void take_early_when_absent() {
    for (const auto& [from, message] : early_) {
      if (message.type() != kType<wire::Admitted>) continue;
      const auto admitted = message.as<wire::Admitted>();
      return begin({admitted.getRecord(), version_base()},
                   {Message::copy_of(admitted.getJob()), Message::copy_of(admitted.getMaster())});
    }
    for (const auto& [from, message] : std::exchange(early_, {})) answer_when_absent(from, message);
    const Time last_moment = *absent_ + kWaitForAdmission;
    if (context_.now() < last_moment) return alarm_.set_for(last_moment);
    context_.stop_if_idle();
  }

  void answer_when_absent(const Address& from, const Message& message) {
    const std::string_view name = context_.self().name();
    const std::string why =
        fmt::format("there is no {}; `heddle apps` lists those that exist", name);
    if (asks_whether_ended(message)) {
      context_.send(from, application_ended(parse_application_id(name).value()));
    } else if (message.type() == kType<wire::MasterCall>) {
      context_.send(from, reply_refusal(why, wire::RefusalKind::NO_SUCH_ATTEMPT));
    } else if (message.type() != kType<wire::Call>) {
      return;
    } else if (message.as<wire::Call>().getRequest().isSubmit()) {
      // A submission comes here before admission, so that a retry of an accepted one is not
      // admitted again. This one is new, so pass it on.
      context_.send(kRootQueue, message);
    } else {
      context_.send(client_at(message.as<wire::Call>().getReplyTo()),
                    reply_refusal(why, wire::RefusalKind::NO_SUCH_APPLICATION));
    }
  }

  Context& context_;
  EnvironmentPtr environment_;
  Alarm alarm_{context_};
  StoreClient store_{context_, alarm_};
  std::vector<std::pair<Address, Message>> early_;
  std::optional<Time> absent_;  // Since the store said that it has no such application.
  std::optional<Application> application_;
};

}  // namespace

ActorFactory application_actor(EnvironmentPtr environment) {
  return [=](Context& context) { return std::make_unique<ApplicationActor>(context, environment); };
}

}  // namespace heddle
