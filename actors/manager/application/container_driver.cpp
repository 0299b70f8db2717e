#include "actors/manager/application/container_driver.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "actors/manager/calls.h"
#include "actors/manager/trace_recorder.h"
#include "actors/manager/wire_lists.h"
#include "messages/internal/runtime.capnp.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

ContainerRun run_of(const Address& node, wire::Assignment::Reader assignment, Time now) {
  const int64_t granted = assignment.getGrantedAt();
  return {.attempt = assignment.getAttempt(),
          .ask = AskId{assignment.getAsk()},
          .terms = std::make_shared<RunTerms>(RunTerms{.size = from_wire(assignment.getResources()),
                                                       .label = assignment.getLabel(),
                                                       .priority = assignment.getPriority(),
                                                       .master = assignment.getMaster()}),
          .node = node,
          .node_generation = assignment.getNodeGeneration(),
          .execution = from_wire(assignment.getExecution()),
          .granted = granted == 0 ? now : time_from_micros(granted)};
}

}  // namespace

ContainerDriver::ContainerDriver(const ApplicationParts& parts, Owner& owner)
    : context_(parts.context),
      environment_(parts.environment),
      state_(parts.state),
      owner_(owner),
      backoff_(parts.context, parts.alarm) {
  for (const auto& [id, run] : state_.runs()) {
    if (!run.finished) unconfirmed_.insert(id);
  }
  if (!unconfirmed_.empty()) backoff_.start();
}

void ContainerDriver::receive(const Address& from, const Message& message) {
  switch (message.type()) {
    case kType<wire::ContainerNews>:
      return take_news(from, message.as<wire::ContainerNews>());
    case kType<wire::NodeReady>:
      return pursue(from);
    case kType<wire::Tick>:
      if (unconfirmed_.empty()) backoff_.stop();
      if (backoff_.due()) pursue();
      return;
    default:
      return;
  }
}

void ContainerDriver::take_answer(wire::ApplicationAnswer::Reader answer) {
  if (answer.hasLedger()) reconcile(answer.getLedger());
  for (const auto grant : answer.getFound()) take_found(grant);
  for (const auto grant : answer.getGrants()) {
    if (state_.ended() || !owner_.take_grant(grant)) give_back(grant);
  }
  for (const uint64_t id : answer.getPromotions()) promote({id});
  for (const auto preemption : answer.getPreemptions()) take_preemption(preemption);
  for (const uint64_t id : answer.getLost()) lose({id});
}

void ContainerDriver::reconcile(capnp::List<wire::Grant>::Reader ledger) {
  // Clear the preemption notices: the snapshot repeats those that still stand.
  for (const ContainerId id : std::exchange(warned_, {})) state_.annotate_run(id, "");
  absl::btree_set<ContainerId> held;
  for (const auto grant : ledger) {
    held.insert({grant.getContainer()});
    take_found(grant);
  }
  // A live container that the ledger lacks may have been lost in a missed message. Ask its node.
  for (const auto& [id, run] : state_.runs()) {
    if (!run.finished && !held.contains(id) && unconfirmed_.insert(id).second) backoff_.start();
  }
}

void ContainerDriver::take_found(wire::Grant::Reader grant) {
  const ContainerId id{grant.getContainer()};
  if (state_.find_run(id) != nullptr) {
    if (state_.live_run(id) != nullptr) state_.locate_run(id, view(grant.getNodeHttpAddress()));
    if (grant.getExecution() == wire::ExecutionType::GUARANTEED) promote(id);
    return;
  }
  const auto settings = environment_.settings();
  const ResourceTypes& types = settings->plan().types;
  ContainerRun run = ContainerRun::of(
      grant, std::make_shared<RunTerms>(RunTerms{.size = types.named(from_wire(grant.getSize())),
                                                 .priority = grant.getPriority()}));
  if (stopping_all_ || surplus_.contains(id) || !owner_.adopt(id, std::move(run), false)) {
    give_back(grant);
  }
}

void ContainerDriver::give_back(wire::Grant::Reader grant) {
  const ContainerId id{grant.getContainer()};
  surplus_[id] = {Address(ActorKind::node, view(grant.getNode())), grant.getNodeGeneration()};
  press(id);
}

void ContainerDriver::promote(ContainerId id) {
  const ContainerRun* const run = state_.live_run(id);
  if (run == nullptr || run->execution == ExecutionType::guaranteed) return;
  state_.promote_run(id);
  owner_.container_promoted(id);
}

void ContainerDriver::take_preemption(wire::ApplicationAnswer::Preemption::Reader preemption) {
  using Step = wire::ApplicationAnswer::Preemption::Step;
  const ContainerId id{preemption.getContainer()};
  const std::string_view explanation = view(preemption.getExplanation());
  if (state_.live_run(id) == nullptr) return;
  warned_.erase(id);
  state_.set_preemption(id, preemption.getStep() == Step::SPARED
                                ? Message()
                                : Message::copy_of(preemption.getCause()));
  if (preemption.getStep() == Step::SPARED) return state_.annotate_run(id, "");
  if (preemption.getStep() == Step::TAKEN) {
    return stop(id, {exit_status::kPreempted, fmt::format("Preempted: {}", explanation)});
  }
  warned_.insert(id);
  state_.annotate_run(id, fmt::format("To be preempted: {}", explanation));
}

void ContainerDriver::take_news(const Address& node, wire::ContainerNews::Reader news) {
  std::vector<ContainerId> forgettable;
  for (const auto status : news.getContainers()) {
    if (take_status(node, status)) forgettable.push_back({status.getAssignment().getContainer()});
  }
  if (!forgettable.empty()) context_.send(node, forget_message(forgettable));
}

bool ContainerDriver::take_status(const Address& node, wire::ContainerStatus::Reader status) {
  const auto assignment = status.getAssignment();
  const ContainerId id{assignment.getContainer()};
  const bool finished = status.getPhase() == wire::ContainerStatus::Phase::FINISHED;
  const ContainerRun* run = state_.find_run(id);
  if (!stopping_all_ && run == nullptr && !surplus_.contains(id)) {
    owner_.adopt(id, run_of(node, assignment, context_.now()), finished);
    run = state_.find_run(id);
  }
  if (run != nullptr && !run->finished) {
    if (run->node != node) return false;
    take_status_of_live(id, *run, node, status);
  } else if (finished) {
    surplus_.erase(id);
    unconfirmed_.erase(id);
    if (run != nullptr && !run->reported) {
      state_.report_run(id, run->node, std::nullopt);
      owner_.outcome_recovered(id);
    }
  } else {
    surplus_[id] = {node, assignment.getNodeGeneration()};
    if (!unconfirmed_.contains(id)) press(id);
  }
  return finished && may_forget(id);
}

void ContainerDriver::take_status_of_live(ContainerId id, const ContainerRun& run,
                                          const Address& node,
                                          wire::ContainerStatus::Reader status) {
  using Phase = wire::ContainerStatus::Phase;
  const int64_t started = status.getStartedAt();
  state_.report_run(id, node,
                    started == 0 ? std::nullopt : std::optional(time_from_micros(started)));
  if (status.getPhase() != Phase::FINISHED) {
    const bool as_wanted = status.getPhase() == Phase::RUNNING || !run.launched_by_manager();
    if (as_wanted && !stopping_all_ && !doomed_.contains(id)) unconfirmed_.erase(id);
    return;
  }
  if (status.getEvicted()) {
    record_eviction(context_, id);
    record_event(
        context_, "eviction",
        fmt::format("{} on {}: {}", container_name(state_.id(), id, std::max(run.attempt, 1U)),
                    run.node.name(), view(status.getDiagnostics())));
  }
  // Prefer our own reason for the stop. A stock node reports only "killed by the manager", and the
  // node's actor may have lost the reason in a crash.
  const auto doom = doomed_.find(id);
  const bool knows_why =
      doom != doomed_.end() && status.getExitStatus() == exit_status::kKilledByManager;
  finish(id, knows_why ? doom->second : StopReason{status.getExitStatus(), status.getDiagnostics()},
         status.getFinishedAt() == 0 ? context_.now() : time_from_micros(status.getFinishedAt()));
}

void ContainerDriver::finish(ContainerId id, const StopReason& outcome, Time when) {
  unconfirmed_.erase(id);
  doomed_.erase(id);
  warned_.erase(id);
  state_.finish_run(id, outcome, when);
  owner_.container_finished(id);
}

void ContainerDriver::lose(ContainerId id) {
  if (surplus_.erase(id) != 0) unconfirmed_.erase(id);
  if (const ContainerRun* const run = state_.live_run(id)) {
    finish(id, lost_with(run->node.name()), context_.now());
  }
}

bool ContainerDriver::may_forget(ContainerId id) const {
  return state_.is_committed(id) && !owner_.holds_outcome(id);
}

void ContainerDriver::forget(const std::vector<ContainerId>& containers) {
  // Group by node in order of first appearance, as sorting by name would cost more than the sends.
  std::vector<std::pair<const Address*, std::vector<ContainerId>>> by_node;
  absl::flat_hash_map<Address, size_t> positions;
  for (const ContainerId id : containers) {
    const ContainerRun* const run = state_.find_run(id);
    if (run == nullptr || !may_forget(id)) continue;
    const auto [position, added] = positions.try_emplace(run->node, by_node.size());
    if (added) by_node.emplace_back().first = &run->node;
    by_node[position->second].second.push_back(id);
  }
  for (const auto& [node, ids] : by_node) context_.send(*node, forget_message(ids));
}

void ContainerDriver::committed(const std::vector<ContainerId>& containers) {
  std::vector<ContainerId> placed;
  std::vector<ContainerId> finished;
  for (const ContainerId id : containers) {
    if (state_.is_committed(id)) (state_.live_run(id) ? placed : finished).push_back(id);
  }
  forget(finished);
  if (placed.empty()) return;
  unconfirmed_.insert(placed.begin(), placed.end());
  backoff_.start();
  order(placed);
}

void ContainerDriver::stop(ContainerId id, const StopReason& reason) {
  if (state_.live_run(id) != nullptr && doomed_.try_emplace(id, reason).second) press(id);
}

void ContainerDriver::stop_unless_launched(ContainerId id) {
  if (state_.live_run(id) != nullptr) press(id);
}

void ContainerDriver::stop_all() {
  if (std::exchange(stopping_all_, true) || state_.live_runs() == 0) return;
  for (const auto& [id, run] : state_.runs()) {
    if (!run.finished) unconfirmed_.insert(id);
  }
  backoff_.start();
  pursue();
}

void ContainerDriver::pursue(const std::optional<Address>& node) {
  std::vector<ContainerId> containers;
  for (const ContainerId id : unconfirmed_) {
    const ContainerRun* const run = state_.live_run(id);
    if (!node || *node == (run ? run->node : surplus_.at(id).node)) containers.push_back(id);
  }
  order(containers);
}

void ContainerDriver::press(ContainerId id) {
  unconfirmed_.insert(id);
  backoff_.start();
  order({id});
}

void ContainerDriver::order(const std::vector<ContainerId>& containers) {
  std::map<Address, std::vector<ContainerId>> launches;
  for (const ContainerId id : containers) {
    // An earlier iteration may have lost a container, and that can end others in this list.
    if (!unconfirmed_.contains(id)) continue;
    const ContainerRun* const run = state_.live_run(id);
    if (run == nullptr) {
      order_stop(id, surplus_.at(id), {exit_status::kAborted, "Nothing needed it any more."});
      continue;
    }
    if (!state_.is_committed(id)) continue;
    const Placement placement{run->node, run->node_generation};
    if (stopping_all_) {
      const bool killed = state_.summary().getState() == wire::ApplicationState::KILLED;
      order_stop(id, placement,
                 {exit_status::kKilledByManager,
                  killed ? "Its application was killed." : "Its application has ended."});
    } else if (const auto doom = doomed_.find(id); doom != doomed_.end()) {
      order_stop(id, placement, doom->second);
    } else if (run->launched_by_manager()) {
      launches[run->node].push_back(id);
    } else {
      order_stop(id, placement,
                 {exit_status::kAborted, "It expired before its master launched it."}, true);
    }
  }
  for (const auto& [node, ids] : launches) {
    if (context_.send(node, owner_.launch_of(ids))) continue;
    for (const ContainerId id : ids) lose(id);
  }
}

void ContainerDriver::order_stop(ContainerId id, const Placement& placement,
                                 const StopReason& reason, bool unless_launched) {
  const auto order = Message::make<wire::StopOrder>([&](wire::StopOrder::Builder out) {
    out.setNodeGeneration(placement.node_generation);
    out.setUnlessLaunched(unless_launched);
    write_stop(state_.id(), id, reason, out.initStop());
  });
  // A node that has no actor was lost so long ago that it has been forgotten.
  if (!context_.send(placement.node, order)) lose(id);
}

}  // namespace heddle
