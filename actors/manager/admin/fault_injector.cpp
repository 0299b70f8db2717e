#include "actors/manager/admin/fault_injector.h"

#include <fmt/core.h>

#include "actors/manager/admin/fault_requests.h"
#include "actors/manager/calls.h"
#include "actors/manager/publisher.h"
#include "actors/manager/wire_lists.h"
#include "messages/internal/runtime.capnp.h"
#include "policies/config/keys/daemon_keys.h"

namespace heddle {
namespace {

constexpr size_t kMostFaults = 100;
constexpr size_t kFaultKinds = static_cast<size_t>(kLastFaultKind) + 1;
// A fault that kills the manager waits this long, for the reply to get out. Otherwise the client
// would retry its request, and kill the next manager too.
constexpr Duration kTimeToReply = std::chrono::milliseconds(500);

class FaultInjector final : public Actor {
 public:
  FaultInjector(Context& context, LiveSettings settings, bool enabled)
      : context_(context), settings_(std::move(settings)), enabled_(enabled) {}

  void start() override { publish(); }

  void receive(const Address& /*from*/, const Message& message) override {
    if (message.type() == kType<wire::Tick>) {
      alarm_.rang();
      publisher_.tick();
    }
    follow_the_clock();
    if (message.type() == kType<wire::Call>) take_call(message.as<wire::Call>());
    if (message.type() == kType<wire::Published>) publisher_.take(message.as<wire::Published>());
    if (message.type() == kType<wire::Republish>) changed_ = true;
    publish();
  }

 private:
  struct Entry {
    Message fault;
    Time until;
    std::string reply_to;

    wire::Fault::Reader details() const { return fault.as<wire::Fault>(); }
  };

  void take_call(wire::Call::Reader call) {
    Message reply;
    try {
      reply = serve(call);
    } catch (const InputError& error) {
      reply = reply_refusal(error);
    }
    context_.send(client_at(call.getReplyTo()), reply);
  }

  Message serve(wire::Call::Reader call) {
    if (Message refusal = refuse_unless_administrator(*settings_.get(), call)) return refusal;
    if (!enabled_) {
      throw InputError(fmt::format("faults are off; start the daemons with {} set to true",
                                   keys::kFaultsEnabled));
    }
    if (call.getRequest().isAddFault()) return add(call);
    return call.getRequest().isClearFaults() ? clear(call) : reply_with(entries_);
  }

  Message add(wire::Call::Reader call) {
    // The gateway retries a call until it is answered, and a retry must not inject a second fault.
    if (newest_.fault && newest_.reply_to == view(call.getReplyTo())) return reply_with({newest_});
    if (entries_.size() >= kMostFaults) {
      throw InputError(
          fmt::format("{} faults are in force, which is the limit; `heddle fault clear` lifts them",
                      kMostFaults));
    }
    const Message fault =
        checked_fault(call.getRequest().getAddFault(), last_id_ + 1, asker_of(call));
    const auto details = fault.as<wire::Fault>();
    require_victim(details);
    ++last_id_;
    ++injected_.at(static_cast<size_t>(details.getKind()));
    changed_ = true;
    record_event(context_, "fault",
                 fmt::format("{} injected fault {}: {}{}", asker_of(call), last_id_,
                             describe(details), origin_of(call)));
    newest_ = {fault, context_.now(), call.getReplyTo()};
    if (lasts(details.getKind())) {
      newest_.until += Duration(details.getDurationMicros());
      entries_.push_back(newest_);
      alarm_.set_for(newest_.until);
    }
    if (!ends_the_manager(details)) {
      deliver(fault);
    } else if (!fatal_fault_) {
      fatal_fault_ = {fault, context_.now() + kTimeToReply};
      alarm_.set_for(fatal_fault_->until);
    }
    return reply_with({newest_});
  }

  // Throws if the target matches nothing. A lasting fault on a whole kind of actor is exempt, since
  // it also applies to actors that start later.
  void require_victim(wire::Fault::Reader fault) const {
    const std::string_view target = view(fault.getTarget());
    if (const auto links = links_toward(fault)) {
      if (!matching(*links).empty()) return;
      throw InputError(fmt::format(
          "no agent is connected for {}; `heddle nodes` lists their names and states", target));
    }
    const auto actors = actors_struck_by(fault);
    if (!actors || (lasts(fault.getKind()) && actors->name().empty())) return;
    if (!matching(*actors).empty()) return;
    throw InputError(fmt::format(
        "no actor {} is running; `heddle queues`, `apps` and `nodes` list their names", target));
  }

  Message clear(wire::Call::Reader call) {
    for (const Entry& entry : entries_) lift(entry.details().getId(), entry.details().getTarget());
    // Agents may be under an earlier manager's faults too.
    lift(0, "agent");
    lift(0, "container");
    changed_ = true;
    record_event(context_, "fault_ended",
                 fmt::format("{} cleared the faults, {} in all{}", asker_of(call), entries_.size(),
                             origin_of(call)));
    return reply_with(std::exchange(entries_, {}));
  }

  void lift(uint64_t id, capnp::Text::Reader target) {
    deliver(Message::make<wire::Fault>([&](wire::Fault::Builder out) {
      out.setId(id);
      out.setKind(wire::FaultKind::STALL);
      out.setTarget(target);
    }));
  }

  // Delivers a delayed fatal fault once it is due, and drops expired faults from the list. Nothing
  // needs lifting, since each process expires its own faults.
  void follow_the_clock() {
    if (fatal_fault_ && fatal_fault_->until <= context_.now()) {
      deliver(std::exchange(fatal_fault_, std::nullopt)->fault);
    }
    if (fatal_fault_) alarm_.set_for(fatal_fault_->until);
    std::erase_if(entries_, [this](const Entry& entry) {
      if (entry.until > context_.now()) {
        alarm_.set_for(entry.until);
        return false;
      }
      record_event(
          context_, "fault_ended",
          fmt::format("fault {} expired: {}", entry.details().getId(), describe(entry.details())));
      changed_ = true;
      return true;
    });
  }

  // The links that lead to a fault's target, if that is in an agent's process. A link has its
  // agent's name.
  static std::optional<Address> links_toward(wire::Fault::Reader fault) {
    const auto target = Address::parse(view(fault.getTarget()));
    if (target && target->kind() == ActorKind::container) return Address(ActorKind::link);
    if (!target || target->kind() != ActorKind::agent) return std::nullopt;
    return Address(ActorKind::link, target->name());
  }

  std::vector<Address> matching(const Address& target) const {
    std::vector<Address> found = context_.all_of(target.kind());
    std::erase_if(found, [&](const Address& each) { return !is_target(target, each); });
    return found;
  }

  void deliver(const Message& fault) {
    const auto links = links_toward(fault.as<wire::Fault>());
    for (const Address& way : links ? matching(*links) : std::vector{kFaultPort}) {
      context_.send(way, fault);
    }
  }

  Message reply_with(const std::vector<Entry>& entries) const {
    return Message::make<wire::Reply>([&](wire::Reply::Builder reply) {
      auto list = reply.initFaults(entries.size());
      for (unsigned i = 0; i < list.size(); ++i) {
        list.setWithCaveats(i, entries[i].details());
        list[i].setDurationMicros(std::max(entries[i].until - context_.now(), Duration{}).count());
      }
    });
  }

  void publish() {
    if (!changed_ || !publisher_.idle()) return;
    changed_ = false;
    publisher_.publish([this](wire::Publication::Builder publication) {
      auto figures = publication.initFaults(kFaultKinds);
      for (unsigned kind = 0; kind < kFaultKinds; ++kind) {
        figures[kind].setKind(std::string(to_string(static_cast<wire::FaultKind>(kind))));
        figures[kind].setInjected(injected_.at(kind));
      }
      for (const Entry& entry : entries_) {
        auto own = figures[static_cast<unsigned>(entry.details().getKind())];
        own.setActive(own.getActive() + 1);
      }
    });
  }

  Context& context_;
  LiveSettings settings_;
  const bool enabled_;
  Alarm alarm_{context_};
  Publisher publisher_{context_, alarm_};
  std::vector<Entry> entries_;
  Entry newest_;
  std::optional<Entry> fatal_fault_;  // A fault that will end this process, delayed to its `until`.
  uint64_t last_id_ = 0;
  std::array<uint64_t, kFaultKinds> injected_{};
  bool changed_ = true;
};

}  // namespace

ActorFactory fault_injector(LiveSettings settings, bool enabled) {
  return
      [=](Context& context) { return std::make_unique<FaultInjector>(context, settings, enabled); };
}

}  // namespace heddle
