#include "actors/manager/application/master_session.h"

#include <fmt/core.h>

#include "actors/manager/calls.h"
#include "actors/manager/wire_lists.h"
#include "policies/admission/application_traits.h"
#include "policies/admission/container_requests.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

// How old a master's outlook (headroom and node changes) may get before the scheduler is asked
// again. A little under the usual heartbeat of 1 s, so that each heartbeat refreshes it.
constexpr Duration kOutlookAge = std::chrono::milliseconds(900);
// The age grows with the number of applications, to bound the load from masters with no new asks.
constexpr Duration kOutlookAgeForEach = std::chrono::milliseconds(1);
constexpr Duration kOldestOutlook = std::chrono::seconds(10);
// How long an allocate call waits for the scheduler. Only a stalled scheduler takes that long.
constexpr Duration kLongestWaitForScheduler = std::chrono::seconds(1);
constexpr size_t kMostBlacklisted = 100'000;
constexpr size_t kMostCompletionsInReply = 10'000;

bool survives_eviction(const ApplicationParts& parts) {
  const auto summary = parts.state.summary();
  const std::vector<std::string> tags = from_wire(summary.getTags());
  return ApplicationTraits{view(summary.getType()), tags}.survives_eviction(
      parts.environment.options.opportunistic_types);
}

}  // namespace

MasterSession::MasterSession(const ApplicationParts& parts, wire::MasterSpec::Reader spec,
                             ContainerDriver& driver, absl::btree_set<ContainerId>& unacknowledged,
                             const Address& registrant)
    : parts_(parts),
      spec_(spec),
      driver_(driver),
      unacknowledged_(unacknowledged),
      registrant_(registrant),
      waiter_(Waiter{registrant, parts.context.now(), true}),
      asks_(survives_eviction(parts)) {}

void MasterSession::follow_inheritance() {
  std::erase_if(to_inherit_, [this](ContainerId id) {
    const ContainerRun* const run = parts_.state.live_run(id);
    if (run == nullptr) return true;
    if (!run->reported && run->attempt < parts_.state.attempt().getNumber()) return false;
    inherited_.push_back(id);
    return true;
  });
}

bool MasterSession::take_registration(const Address& caller) {
  if (!terms_reply_ && waiter_) {
    registrant_ = waiter_->caller = caller;
    return true;
  }
  if (terms_arrived_ && caller != registrant_) return false;
  registrant_ = caller;
  terms_arrived_ = parts_.context.send(caller, terms_reply_) || terms_arrived_;
  return true;
}

bool MasterSession::take_allocate(const Address& caller, wire::Allocate::Reader allocate) {
  const auto refuse = [&](std::string_view why, wire::RefusalKind kind) {
    parts_.context.send(caller, reply_refusal(why, kind));
    return false;
  };
  if (!terms_reply_)
    return refuse("the master has not registered", wire::RefusalKind::NOT_REGISTERED);
  const int32_t id = allocate.getResponseId();
  if (last_reply_ && response_id_after(id) == response_id_) {
    parts_.context.send(caller, last_reply_);
    return false;
  }
  if (id != response_id_) {
    return refuse(
        fmt::format("the call has response id {}, and the last reply had {}", id, response_id_),
        wire::RefusalKind::OUT_OF_TURN);
  }
  try {
    apply(allocate);
  } catch (const InputError& error) {
    wants_outlook_ = true;  // The largest node may have changed.
    parts_.context.send(caller, reply_refusal(error));
    return false;
  }
  acknowledge_last_reply();
  const Time now = parts_.context.now();
  const bool needs_scheduler = has_urgent_demand() || (waiter_ && waiter_->needs_scheduler);
  waiter_ = Waiter{caller, now, needs_scheduler};
  const Duration age = std::clamp(kOutlookAgeForEach * applications_, kOutlookAge, kOldestOutlook);
  wants_outlook_ = wants_outlook_ || has_urgent_demand() || now >= outlook_asked_ + age;
  return true;
}

const LeafPlan& MasterSession::queue() {
  queue_.follow(parts_.environment.live_settings, view(parts_.state.summary().getQueue()));
  return queue_;
}

RunTerms MasterSession::terms_of(wire::AskRow::Reader row) {
  std::optional<std::string> label;
  if (spec_.hasLabel()) label = spec_.getLabel();
  if (row.hasLabel()) label = row.getLabel();
  const LeafPlan& lineage = queue();
  return {.size = lineage.plan().types.named(choose_size(lineage.plan(), lineage.leaf(),
                                                         from_wire(row.getResources()),
                                                         largest_node_, Asker::hadoop)),
          .label = choose_label(lineage.leaf(), label),
          .priority = row.getPriority(),
          .request_id = row.getRequestId(),
          .asked_as_opportunistic = row.getExecution() == wire::ExecutionType::OPPORTUNISTIC};
}

void MasterSession::apply(wire::Allocate::Reader allocate) {
  if (blacklist_.size() + allocate.getBlacklistAdditions().size() > kMostBlacklisted) {
    throw InputError(fmt::format("a blacklist may have {} names", kMostBlacklisted));
  }
  const auto settle = [this](wire::AskRow::Reader row) { return terms_of(row); };
  for (const ContainerId id : asks_.apply(allocate.getRows(), settle, parts_.context.now())) {
    driver_.stop(id, {exit_status::kAborted, "Its master no longer wanted it."});
  }
  for (const auto name : allocate.getBlacklistAdditions()) {
    blacklist_changed_ |= blacklist_.insert(name).second;
  }
  for (const auto name : allocate.getBlacklistRemovals()) {
    blacklist_changed_ |= blacklist_.erase(name) != 0;
  }
}

void MasterSession::acknowledge_last_reply() {
  if (!last_reply_) return;
  std::vector<ContainerId> acknowledged;
  for (const auto container : last_reply_.as<wire::Allocation>().getCompleted()) {
    const ContainerId id{container.getId()};
    if (unacknowledged_.erase(id) != 0) acknowledged.push_back(id);
  }
  driver_.forget(acknowledged);
}

std::vector<ContainerId> MasterSession::answer_if_ready() {
  if (!waiter_ || (!terms_reply_ && !parts_.state.record_is_committed())) return {};
  const Speaker& speaker = parts_.speaker;
  const bool arbitrated = !has_demand() && speaker.can_speak() && !speaker.owes_snapshot();
  const Time deadline = waiter_->since + kLongestWaitForScheduler;
  if (waiter_->needs_scheduler && !arbitrated && parts_.context.now() < deadline) {
    parts_.alarm.set_for(deadline);
    return {};
  }
  const Address caller = waiter_->caller;
  waiter_.reset();
  if (!terms_reply_) {
    terms_arrived_ = parts_.context.send(caller, terms_reply_ = terms());
    return {};
  }
  std::vector<ContainerId> granted = asks_.deliver();
  response_id_ = response_id_after(response_id_);
  parts_.context.send(caller, last_reply_ = allocation(granted));
  return granted;
}

void MasterSession::refuse_caller(const Message& refusal) {
  if (const auto waiter = std::exchange(waiter_, {})) parts_.context.send(waiter->caller, refusal);
}

void MasterSession::take_answer(wire::ApplicationAnswer::Reader answer) {
  const auto outlook = answer.getOutlook();
  if (outlook.hasHeadroom()) {
    headroom_ = from_wire(outlook.getHeadroom());
  } else {
    for (const auto grant : answer.getGrants()) {
      if (grant.getExecution() != wire::ExecutionType::GUARANTEED) continue;
      headroom_ = max_each(headroom_ - from_wire(grant.getSize()), {});
    }
  }
  if (!answer.hasOutlook()) return;
  nodes_ = outlook.getNodes();
  applications_ = outlook.getApplications();
  largest_node_.reset();
  if (outlook.hasLargestNode()) largest_node_ = from_wire(outlook.getLargestNode());
  node_changes_seen_ = outlook.getNodeChangesSeen();
  for (const auto node : outlook.getNodeChanges())
    node_changes_[node.getName()] = Message::copy_of(node);
}

void MasterSession::write_demand(wire::Demand::Builder out, bool snapshot) {
  asks_.write_demand(queue().plan().types, snapshot, out);
  if (std::exchange(blacklist_changed_, false) || snapshot) {
    to_wire({blacklist_.begin(), blacklist_.end()}, out.initBlacklist(blacklist_.size()));
  }
  if (!std::exchange(wants_outlook_, false) && !snapshot) return;
  outlook_asked_ = parts_.context.now();
  out.setWantsOutlook(true);
  out.setNodeChangesSeen(node_changes_seen_);
}

Message MasterSession::terms() {
  const ApplicationState& state = parts_.state;
  const LeafPlan& lineage = queue();
  const NamedResources maximum =
      lineage.plan().types.named(maximum_for_hadoop(lineage.plan(), lineage.leaf(), largest_node_));
  return Message::make<wire::MasterTerms>([&](wire::MasterTerms::Builder out) {
    out.setUser(state.summary().getUser());
    out.setQueue(state.summary().getQueue());
    to_wire(maximum, out.initMaximumAllocation(maximum.size()));
    if (spec_.hasViewers()) out.setViewers(spec_.getViewers());
    if (spec_.hasModifiers()) out.setModifiers(spec_.getModifiers());
    write_live(std::exchange(inherited_, {}),
               [&](unsigned size) { return out.initInherited(size); });
  });
}

Message MasterSession::allocation(const std::vector<ContainerId>& granted) {
  const ApplicationState& state = parts_.state;
  const ResourceTypes& types = queue().plan().types;
  const auto write_report = [&state](ContainerId id, wire::ContainerReport::Builder out) {
    const ContainerRun& run = state.run(id);
    run.write(id, out);
    // Report an eviction as a preemption, unless the master asked for an opportunistic container.
    // Others, such as Spark's, would count it as their own failure.
    if (run.exit_status == exit_status::kEvicted && !run.terms->asked_as_opportunistic) {
      out.setExitStatus(exit_status::kPreempted);
    }
  };
  return Message::make<wire::Allocation>([&](wire::Allocation::Builder out) {
    out.setResponseId(response_id_);
    out.setUser(state.summary().getUser());
    out.setPriority(state.summary().getPriority());
    if (spec_.hasLogAggregation()) out.setLogAggregation(spec_.getLogAggregation());
    write_live(granted, [&](unsigned size) { return out.initGranted(size); });
    write_live(std::exchange(promoted_, {}), [&](unsigned size) { return out.initPromoted(size); });
    write_live(std::exchange(inherited_, {}),
               [&](unsigned size) { return out.initInherited(size); });
    const size_t completed = std::min(unacknowledged_.size(), kMostCompletionsInReply);
    auto next = unacknowledged_.begin();
    for (auto report : out.initCompleted(completed)) write_report(*next++, report);
    fill_list(out.initDoomed(driver_.warned().size()), driver_.warned(), write_report);
    to_wire(types.named(headroom_), out.initHeadroom(types.size()));
    out.setNodes(nodes_);
    fill_bodies<wire::NodeReport>(out.initNodeChanges(node_changes_.size()),
                                  node_changes_ | std::views::values);
    node_changes_.clear();
  });
}

void MasterSession::write_live(
    const std::vector<ContainerId>& containers,
    const std::function<capnp::List<wire::GrantedContainer>::Builder(unsigned)>& init) const {
  const ApplicationState& state = parts_.state;
  if (containers.empty()) return;
  std::vector<ContainerId> live = containers;
  std::erase_if(live, [&state](ContainerId id) { return state.live_run(id) == nullptr; });
  const Time expiry = parts_.context.now() + parts_.environment.options.launch_expiry;
  fill_list(init(live.size()), live, [&](ContainerId id, wire::GrantedContainer::Builder out) {
    const ContainerRun& run = state.run(id);
    out.setId(id.value);
    out.setAttempt(run.attempt);
    out.setNode(text_of(run.node));
    out.setNodeHttpAddress(run.node_http_address);
    out.setNodeGeneration(run.node_generation);
    to_wire(run.terms->size, out.initResources(run.terms->size.size()));
    out.setPriority(run.terms->priority);
    out.setRequestId(run.terms->request_id);
    out.setExecution(to_wire(run.execution));
    out.setLabel(run.terms->label);
    out.setGrantedAt(to_micros(run.granted));
    out.setExpiresAt(to_micros(expiry));
  });
}

}  // namespace heddle
