#include "actors/manager/queue/leaf_queue.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "actors/manager/calls.h"
#include "actors/manager/queue/job_terms.h"
#include "actors/manager/queue/leaf_plan.h"
#include "actors/manager/wire_lists.h"
#include "actors/runtime/resender.h"
#include "messages/internal/runtime.capnp.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

// If an admitted application sends no demand in this time and has no actor, it was never stored,
// and its slot is freed.
constexpr Duration kFirstDemandWait = std::chrono::seconds(10);

class LeafQueue final : public Actor {
 public:
  LeafQueue(Context& context, EnvironmentPtr environment, ActorFactory application, bool restarted)
      : context_(context),
        environment_(std::move(environment)),
        application_(std::move(application)) {
    if (!restarted) return;
    const auto roll_call = Message::make<wire::RollCall>();
    for (const Address& application : context_.all_of(ActorKind::application)) {
      context_.send(application, roll_call);
    }
  }

  void start() override { advance(); }

  void receive(const Address& from, const Message& message) override {
    switch (message.type()) {
      case kType<wire::Admit>:
        admit(message.as<wire::Admit>());
        break;
      case kType<wire::Demand>:
        take_demand(message);
        break;
      case kType<wire::MovedOut>:
        leave(parse_application_id(from.name()).value());
        context_.send(from, acknowledgement(0));
        break;
      case kType<wire::Taken>:
        take_acknowledgement(from, message.as<wire::Taken>().getSequence());
        break;
      case kType<wire::Reconfigured>:
        counted_.reset();
        break;
      case kType<wire::Tick>:
        alarm_.rang();
        batch_.tick();
        census_.tick();
        if (silence_.due()) drop_the_unstored();
        break;
      default:
        break;
    }
    advance();
  }

 private:
  std::string_view path() const { return context_.self().name(); }

  void take_acknowledgement(const Address& from, uint64_t sequence) {
    if (from == kScheduler && sequence == sequence_) batch_.delivered();
    if (from == kRootQueue && sequence == census_sequence_) census_.delivered();
  }

  void admit(wire::Admit::Reader admit) {
    lineage_.follow(*environment_, path());
    const auto call = admit.getCall();
    const User user = user_of(call);
    try {
      refusing_as(is_open() ? wire::RefusalKind::FORBIDDEN : wire::RefusalKind::OTHER, [&] {
        require_open(lineage_.plan(), lineage_.tree(), lineage_.position(), user);
      });
      if (call.hasChange()) return admit_move(admit);
      const ApplicationId id = from_wire(call.getRequest().getSubmit().getApplication());
      if (!members_.contains(id)) require_room(admit, user.name);
      const auto admitted = Message::make<wire::Admitted>([&](auto out) {
        settle_job_terms(*environment_, lineage_.plan(), lineage_.leaf(), admit, context_.now(),
                         out);
      });
      if (join(id, user.name)) {
        unheard_[id] = context_.now();
        silence_.start();
      }
      const Address application = address_of(id);
      context_.spawn(application, application_);
      context_.send(application, admitted);
    } catch (const InputError& error) {
      context_.send(client_at(call.getReplyTo()), reply_refusal(error));
      has_refused_ = true;
    }
  }

  bool is_open() const {
    const QueueTree& tree = lineage_.tree();
    for (std::optional<size_t> at = lineage_.position(); at; at = tree[*at].parent) {
      if (tree[*at].state != QueueState::running) return false;
    }
    return true;
  }

  // Only checks for room. The application becomes a member when its first demand arrives.
  void admit_move(wire::Admit::Reader admit) {
    require_room(admit, admit.getOwner());
    context_.send(address_of(from_wire(admit.getCall().getChange().getApplication())),
                  Message::make<wire::MoveAdmitted>([&](wire::MoveAdmitted::Builder out) {
                    out.setReplyTo(admit.getCall().getReplyTo());
                    out.setQueue(std::string(path()));
                  }));
  }

  void require_room(wire::Admit::Reader admit, const std::string& user) const {
    if (std::ssize(members_) >= admit.getQueueCap()) {
      throw InputError(fmt::format(
          "queue {} has {} applications, and its limit is {} (maximum-applications); submit again "
          "when one has ended",
          path(), members_.size(), admit.getQueueCap()));
    }
    const auto own = members_by_user_.find(user);
    const int64_t count = own == members_by_user_.end() ? 0 : own->second;
    if (count >= admit.getUserCap()) {
      throw InputError(fmt::format(
          "user {} has {} applications in queue {}, and the limit for a user is {} "
          "(maximum-applications, minimum-user-limit-percent, user-limit-factor); submit again "
          "when one has ended",
          user, count, path(), admit.getUserCap()));
    }
  }

  bool join(ApplicationId id, const std::string& user) {
    if (!members_.try_emplace(id, user).second) return false;
    ++members_by_user_[user];
    has_admitted_ = true;
    return true;
  }

  void leave(ApplicationId id) {
    const auto member = members_.extract(id);
    if (member && --members_by_user_[member.mapped()] == 0) members_by_user_.erase(member.mapped());
  }

  void take_demand(const Message& message) {
    const auto demand = message.as<wire::Demand>();
    const ApplicationId id = from_wire(demand.getApplication());
    unheard_.erase(id);
    if (demand.getFinished()) {
      leave(id);
    } else if (demand.hasUser()) {
      join(id, demand.getUser());
    }
    // An application has one demand in flight, so a later one repeats or supersedes any that waits.
    waiting_[id] = message;
  }

  void drop_the_unstored() {
    absl::erase_if(unheard_, [this](const auto& entry) {
      const auto& [id, admitted] = entry;
      if (context_.now() < admitted + kFirstDemandWait || context_.exists(address_of(id))) {
        return false;
      }
      leave(id);
      return true;
    });
    if (unheard_.empty()) silence_.stop();
  }

  void advance() {
    lineage_.follow(*environment_, path());
    if (!waiting_.empty() && batch_.idle()) send_batch();
    if (std::exchange(counted_, members_.size()) != members_.size()) {
      census_.send(Message::make<wire::Census>([&](wire::Census::Builder census) {
        census.setApplications(std::ssize(members_));
        census.setSequence(++census_sequence_);
      }));
    }
    close_if_unwanted();
  }

  void send_batch() {
    batch_.send(Message::make<wire::DemandBatch>([&](wire::DemandBatch::Builder batch) {
      batch.setSequence(++sequence_);
      fill_bodies<wire::Demand>(batch.initDemands(waiting_.size()), waiting_ | std::views::values);
    }));
    waiting_.clear();
  }

  void close_if_unwanted() {
    if (!members_.empty() || !batch_.idle() || !census_.idle()) return idle_since_.reset();
    const QueueSpec& queue = lineage_.leaf();
    const bool removed = queue.state == QueueState::draining;
    if (!removed && !queue.dynamic) return;
    // Even a removed queue waits a moment: a restarted one has yet to hear from its applications.
    auto patience = removed ? std::chrono::seconds(1) : idle_expiry(lineage_.plan(), queue);
    // Close a dynamic queue at once if its only submissions were refused, so that it does not count
    // toward its parent's max-queues.
    if (!removed && has_refused_ && !has_admitted_) patience = Duration::zero();
    if (!patience) return;
    if (!idle_since_) idle_since_ = context_.now();
    if (context_.now() < *idle_since_ + *patience) return alarm_.set_for(*idle_since_ + *patience);
    context_.send(kRootQueue, Message::make<wire::QueueClosed>(
                                  [&](auto closed) { closed.setPath(std::string(path())); }));
    context_.stop();
  }

  Context& context_;
  EnvironmentPtr environment_;
  ActorFactory application_;
  LeafPlan lineage_;
  Alarm alarm_{context_};
  Resender batch_{context_, alarm_, kScheduler};
  uint64_t sequence_ = first_number_of(context_);
  Resender census_{context_, alarm_, kRootQueue};
  uint64_t census_sequence_ = first_number_of(context_);
  absl::btree_map<ApplicationId, Message> waiting_;
  absl::flat_hash_map<ApplicationId, std::string> members_;  // With their users.
  absl::flat_hash_map<std::string, int64_t> members_by_user_;
  absl::btree_map<ApplicationId, Time> unheard_;
  Backoff silence_{context_, alarm_};
  std::optional<size_t> counted_;
  std::optional<Time> idle_since_;
  bool has_admitted_ = false;
  bool has_refused_ = false;
};

}  // namespace

ActorFactory leaf_queue(EnvironmentPtr environment, ActorFactory application) {
  return [=, started = false](Context& context) mutable {
    return std::make_unique<LeafQueue>(context, environment, application,
                                       std::exchange(started, true));
  };
}

}  // namespace heddle
