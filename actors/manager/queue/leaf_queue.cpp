#include "actors/manager/queue/leaf_queue.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include "actors/manager/addresses.h"
#include "actors/manager/calls.h"
#include "actors/manager/queue/admission_messages.h"
#include "actors/manager/queue/leaf_plan.h"
#include "actors/manager/wire_lists.h"
#include "actors/runtime/resender.h"
#include "actors/runtime/wire_values.h"
#include "messages/internal/runtime.capnp.h"
#include "policies/admission/admission.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

// If an admitted application sends no update in this time and has no actor, it was never stored,
// and its slot is freed.
constexpr Duration kFirstUpdateWait = std::chrono::seconds(10);

class LeafQueue final : public Actor {
 public:
  LeafQueue(Context& context, LiveSettings settings, const SubmissionLimits& limits,
            ActorFactory application, bool restarted)
      : context_(context),
        settings_(std::move(settings)),
        limits_(limits),
        application_(std::move(application)) {
    if (!restarted) return;
    const auto notice = Message::make<wire::QueueRestarted>();
    for (const Address& application : context_.all_of(ActorKind::application)) {
      context_.send(application, notice);
    }
  }

  void start() override { advance(); }

  void receive(const Address& from, const Message& message) override {
    switch (message.type()) {
      case kType<wire::Admit>:
        take_request(message.as<wire::Admit>());
        break;
      case kType<wire::ApplicationUpdate>:
        take_update(message);
        break;
      case kType<wire::MovedOut>:
        leave(parse_application_id(from.name()).value());
        context_.send(from, acknowledgement(0));
        break;
      case kType<wire::Acknowledgement>:
        take_acknowledgement(from, message.as<wire::Acknowledgement>().getSequence());
        break;
      case kType<wire::Reconfigured>:
        count_sent_.reset();
        break;
      case kType<wire::Tick>:
        alarm_.rang();
        batch_.tick();
        count_.tick();
        if (unheard_check_.due()) drop_unstored_applications();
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
    if (from == kRootQueue && sequence == count_sequence_) count_.delivered();
  }

  void take_request(wire::Admit::Reader request) {
    plan_.follow(settings_, path());
    const auto call = request.getCall();
    try {
      require_open(plan_.plan(), plan_.tree(), plan_.position(), user_of(call));
      call.hasChange() ? admit_move(request) : admit_submission(request);
    } catch (const InputError& error) {
      context_.send(client_at(call.getReplyTo()), reply_refusal(error));
      has_refused_ = true;
    }
  }

  void admit_submission(wire::Admit::Reader request) {
    const auto call = request.getCall();
    const ApplicationId id = from_wire(call.getRequest().getSubmit().getApplication());
    if (!members_.contains(id)) require_room(request, call.getUser());
    const Admission admission =
        admit(plan_.plan(), plan_.leaf(),
              admission_context(request, limits_, settings_.get()->configuration->site),
              submission_of(call));
    if (join(id, call.getUser())) {
      unheard_[id] = context_.now();
      unheard_check_.start();
    }
    const Address application = address_of(id);
    context_.spawn(application, application_);
    context_.send(application, admitted_message(call, admission, plan_.plan().types,
                                                plan_.leaf().path, context_.now()));
  }

  // Only checks for room. The application becomes a member when its first update arrives.
  void admit_move(wire::Admit::Reader request) {
    require_room(request, request.getOwner());
    context_.send(address_of(from_wire(request.getCall().getChange().getApplication())),
                  Message::make<wire::MoveAdmitted>([&](wire::MoveAdmitted::Builder out) {
                    out.setReplyTo(request.getCall().getReplyTo());
                    out.setQueue(std::string(path()));
                  }));
  }

  void require_room(wire::Admit::Reader request, const std::string& user) const {
    const auto own = members_by_user_.find(user);
    require_room_in_queue({request.getQueueCap(), request.getUserCap()},
                          {.queue = path(),
                           .in_queue = std::ssize(members_),
                           .user = user,
                           .of_user = own == members_by_user_.end() ? 0 : own->second});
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

  void take_update(const Message& message) {
    const auto update = message.as<wire::ApplicationUpdate>();
    const ApplicationId id = from_wire(update.getApplication());
    unheard_.erase(id);
    if (update.getFinished()) {
      leave(id);
    } else if (update.hasUser()) {
      join(id, update.getUser());
    }
    // An application has one update in flight, so a later one repeats or supersedes any that waits.
    waiting_[id] = message;
  }

  void drop_unstored_applications() {
    absl::erase_if(unheard_, [this](const auto& entry) {
      const auto& [id, admitted] = entry;
      if (context_.now() < admitted + kFirstUpdateWait || context_.exists(address_of(id))) {
        return false;
      }
      leave(id);
      return true;
    });
    if (unheard_.empty()) unheard_check_.stop();
  }

  void advance() {
    plan_.follow(settings_, path());
    if (!waiting_.empty() && batch_.idle()) send_batch();
    if (std::exchange(count_sent_, members_.size()) != members_.size()) {
      count_.send(Message::make<wire::ApplicationCount>([&](wire::ApplicationCount::Builder out) {
        out.setApplications(std::ssize(members_));
        out.setSequence(++count_sequence_);
      }));
    }
    close_if_idle();
  }

  void send_batch() {
    batch_.send(
        Message::make<wire::ApplicationUpdates>([&](wire::ApplicationUpdates::Builder batch) {
          batch.setSequence(++sequence_);
          fill_bodies<wire::ApplicationUpdate>(batch.initUpdates(waiting_.size()),
                                               waiting_ | std::views::values);
        }));
    waiting_.clear();
  }

  void close_if_idle() {
    if (!members_.empty() || !batch_.idle() || !count_.idle()) return idle_since_.reset();
    const QueueSpec& queue = plan_.leaf();
    const bool removed = queue.state == QueueState::draining;
    if (!removed && !queue.dynamic) return;
    // Even a removed queue waits a moment: a restarted one has yet to hear from its applications.
    auto expiry = removed ? std::chrono::seconds(1) : idle_expiry(queue);
    // Close a dynamic queue at once if its only submissions were refused, so that it does not count
    // toward its parent's max-queues.
    if (!removed && has_refused_ && !has_admitted_) expiry = Duration::zero();
    if (!expiry) return;
    if (!idle_since_) idle_since_ = context_.now();
    if (context_.now() < *idle_since_ + *expiry) return alarm_.set_for(*idle_since_ + *expiry);
    context_.send(kRootQueue, Message::make<wire::QueueClosed>(
                                  [&](auto closed) { closed.setPath(std::string(path())); }));
    context_.stop();
  }

  Context& context_;
  const LiveSettings settings_;
  const SubmissionLimits limits_;
  ActorFactory application_;
  LeafPlan plan_;
  Alarm alarm_{context_};
  Resender batch_{context_, alarm_, kScheduler};
  uint64_t sequence_ = first_number_of(context_);
  // Tells the root how many members there are, for the cluster's cap.
  Resender count_{context_, alarm_, kRootQueue};
  uint64_t count_sequence_ = first_number_of(context_);
  absl::btree_map<ApplicationId, Message> waiting_;          // Updates for the next batch.
  absl::flat_hash_map<ApplicationId, std::string> members_;  // With their users.
  absl::flat_hash_map<std::string, int64_t> members_by_user_;
  absl::btree_map<ApplicationId, Time> unheard_;  // Members yet to send one, with their admission.
  Backoff unheard_check_{context_, alarm_};
  std::optional<size_t> count_sent_;
  std::optional<Time> idle_since_;
  bool has_admitted_ = false;
  bool has_refused_ = false;
};

}  // namespace

ActorFactory leaf_queue(LiveSettings settings, SubmissionLimits limits, ActorFactory application) {
  return [=, started = false](Context& context) mutable {
    return std::make_unique<LeafQueue>(context, settings, limits, application,
                                       std::exchange(started, true));
  };
}

}  // namespace heddle
