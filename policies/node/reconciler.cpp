#include "policies/node/reconciler.h"

#include <fmt/core.h>

#include "policies/model/exit_status.h"

namespace heddle {
namespace {

// Longer than it takes a master that polls every second to hear of an outcome and acknowledge it.
constexpr Duration kWaitForCommit = std::chrono::seconds(4);
constexpr Duration kBetweenOutcomeRepeats = std::chrono::seconds(3);

ContainerStatus::Phase phase_of(const NodeContainer* entry) {
  return entry == nullptr ? ContainerStatus::Phase::granted : entry->status.phase;
}

}  // namespace

void Reconciler::set_kind(NodeKind kind) {
  kind_ = kind;
  barred_.clear();
  send_changes_straight();
  table_.forget_reports();
}

void Reconciler::begin_generation() {
  send_changes_straight();
  table_.begin_generation();
  // An agent's containers carry their generation, and are judged when it reports them again.
  if (kind_ == NodeKind::agent) return;
  for (const ContainerId id : table_.select([](const auto&) { return true; })) {
    table_.mark_stop(id, lost_with(node_));
  }
}

void Reconciler::take(ContainerUpdate update, Time now) {
  const bool agent = kind_ == NodeKind::agent;
  const bool full_list = update.scope != ContainerUpdate::Scope::some;
  if (full_list) ++list_;
  const bool registers = update.scope == ContainerUpdate::Scope::registration;
  if (registers) {
    send_changes_straight();
    applications_.clear();
    // An agent that lacks a container never got its launch, which the application repeats.
    if (agent) table_.forget_reports();
  }
  applications_.insert(update.applications.begin(), update.applications.end());
  for (ContainerStatus& status : update.launches_begun) accept(std::move(status));
  for (const ContainerStatus& status : update.statuses) table_.prefetch(status.container.id);
  for (ContainerStatus& status : update.statuses) {
    const ContainerId id = status.container.id;
    if (barred_.contains(id)) {
      take_barred(status);
      continue;
    }
    // Only an application with a master leaves files on an agent after its containers end.
    if (agent && status.attempt != 0) applications_.insert(status.container.application);
    if (agent || compare_with_table(status)) {
      const bool is_first_word = !registers && (!agent || phase_of(table_.find(id)) < status.phase);
      accept(std::move(status), is_first_word ? Way::gathered : Way::straight);
    }
    table_.mark_listed(id, list_);
  }
  if (full_list && !agent) look_for_unlisted(now);
  for (auto& [id, why] : update.launches_failed) {
    const NodeContainer* const entry = table_.find(id);
    if (phase_of(entry) != ContainerStatus::Phase::starting) continue;
    end_unlisted(entry->status,
                 why.empty() ? vanished() : StopReason{exit_status::kLaunchFailed, std::move(why)},
                 now);
  }
  for (const ContainerUsage& usage : update.usage) table_.observe(usage);
}

// Every change in a container passes here. A live one from before the node was lost is a stray:
// its application has been told that it was lost, and may have started it again elsewhere.
void Reconciler::accept(ContainerStatus status, Way way) {
  const bool owned = membership_.member() && status.node_generation == membership_.generation;
  table_.report(status, owned);
  const Container& container = status.container;
  if (way == Way::gathered && owned && container.id.epoch() == epoch_ && !container.master()) {
    return table_.mark_change_due(container.id);
  }
  if (owned || status.finished()) return news_.push_back(std::move(status));
  table_.mark_stop(status.container.id, lost_with(node_));
}

std::vector<const ContainerStatus*> Reconciler::take_changes() {
  std::vector<const ContainerStatus*> changes;
  for (const NodeContainer* entry : table_.take_changes()) {
    changes.push_back(&entry->status);
    if (entry->found && entry->status.live()) ungranted_.push_back(entry->status.container.id);
  }
  return changes;
}

// Its application would pass over a change to a container that it does not know.
void Reconciler::changes_answered() {
  for (const ContainerId id : std::exchange(ungranted_, {})) {
    const NodeContainer* const entry = table_.find(id);
    if (entry != nullptr && entry->found && entry->status.live()) news_.push_back(entry->status);
  }
}

// For when their entries may be gone before the scheduler can be told.
void Reconciler::send_changes_straight() {
  for (const NodeContainer* entry : table_.take_changes()) news_.push_back(entry->status);
}

// Whether an item of a stock node's list is a change. If so, adds to it what only the table knows.
bool Reconciler::compare_with_table(ContainerStatus& listed) {
  using Phase = ContainerStatus::Phase;
  const NodeContainer* const entry = table_.find(listed.container.id);
  const Phase known = phase_of(entry);
  if (known == Phase::finished && listed.live()) stops_.push_back({listed.full_id()});
  if (known == Phase::finished || known == listed.phase) return false;
  if (known != Phase::running) applications_.insert(listed.container.application);
  if (known == Phase::granted) return true;
  listed.container = entry->status.container;
  listed.node_generation = entry->status.node_generation;
  if (known == Phase::running) listed.started_at = entry->status.started_at;
  // A NodeManager gives one exit status for every stop that a manager orders.
  if (entry->stop && listed.exit_status == exit_status::kKilledByManager) {
    listed.set_outcome(*entry->stop);
  }
  return true;
}

// Its application has been told that it finished, and hears no more of it.
void Reconciler::take_barred(const ContainerStatus& listed) {
  applications_.insert(listed.container.application);
  listed.live() ? stops_.push_back({listed.full_id()}) : table_.let_node_forget(listed.full_id());
}

// Ends the running containers that a stock node's list lacks. It lists an outcome only once, so
// this also repeats the outcomes that are still in the table.
void Reconciler::look_for_unlisted(Time now) {
  const bool repeats = next_repeat_ <= now;
  if (repeats) {
    next_repeat_ = now + kBetweenOutcomeRepeats;
    absl::erase_if(barred_, [now](const auto& barred) { return barred.second <= now; });
  }
  const auto unlisted = [&](const NodeContainer& entry) {
    if (entry.listed_in == list_) return false;
    if (!entry.status.finished()) return entry.status.phase == ContainerStatus::Phase::running;
    return repeats && entry.status.finished_at + kWaitForCommit <= now;
  };
  for (const ContainerId id : table_.select(unlisted)) {
    const ContainerStatus& status = table_.find(id)->status;
    status.finished() ? news_.push_back(status) : end_unlisted(status, vanished(), now);
  }
}

void Reconciler::end_unlisted(ContainerStatus status, StopReason outcome, Time now) {
  barred_[status.container.id] = now + launch_expiry_;
  status.phase = ContainerStatus::Phase::finished;
  status.finished_at = now;
  status.set_outcome(std::move(outcome));
  accept(std::move(status));
}

StopReason Reconciler::vanished() const {
  return {exit_status::kAborted, fmt::format("Its NodeManager {} no longer has it.", node_)};
}

Reconciler::Launch Reconciler::launch(const FullContainerId& id, Time now) {
  const NodeContainer* const entry = table_.find(id.container);
  if (entry == nullptr || !entry->in_ledger()) {
    // A launch can overtake the node's copy of its grant.
    if (id.container.epoch() >= epoch_) return Launch::wait_for_grant;
    // The ledger was rebuilt from what ran, so it has no room for this one.
    stop({id, {exit_status::kAborted, "The manager restarted before it was launched."}}, now);
    return Launch::drop;
  }
  if (kind_ == NodeKind::agent || phase_of(entry) == ContainerStatus::Phase::granted) {
    return Launch::send;
  }
  news_.push_back(entry->status);
  return Launch::drop;
}

void Reconciler::stop(const StopOrder& order, Time now) {
  if (kind_ == NodeKind::agent) return stops_.push_back(order);
  const NodeContainer* const entry = table_.find(order.id.container);
  switch (phase_of(entry)) {
    case ContainerStatus::Phase::granted:
      return end_unlisted(
          {.container = {.id = order.id.container, .application = order.id.application},
           .node_generation = membership_.generation},
          order.reason, now);
    case ContainerStatus::Phase::starting:
      stops_.push_back({entry->status.full_id(), order.reason});  // This cancels its launch.
      return end_unlisted(entry->status, order.reason, now);
    case ContainerStatus::Phase::running:
      stops_.push_back({entry->status.full_id(), order.reason});
      // It is repeated, since a NodeManager ignores a stop while it recovers.
      return table_.mark_stop(order.id.container, order.reason);
    case ContainerStatus::Phase::finished:
      return news_.push_back(entry->status);
  }
}

void Reconciler::stop_all(const StopReason& reason, Time now) {
  for (const ContainerId id : table_.running()) {
    if (table_.stopping().contains(id)) continue;
    table_.mark_stop(id, reason);
    stop({table_.find(id)->status.full_id(), reason}, now);
  }
}

void Reconciler::repeat_stops(Time now) {
  // A copy, as a stop can finish its container.
  for (const ContainerId id : absl::btree_set<ContainerId>(table_.stopping())) {
    const NodeContainer& entry = *table_.find(id);
    stop({entry.status.full_id(), *entry.stop}, now);
  }
}

void Reconciler::take_undelivered(const ContainerStatus& status) {
  if (status.finished()) return table_.commit(status.container.id);
  table_.mark_stop(status.container.id, {exit_status::kAborted, "Its application has ended."});
}

bool Reconciler::may_be_unknown(ContainerId id) const {
  const NodeContainer* const entry = table_.find(id);
  return id.epoch() < epoch_ || (entry != nullptr && entry->found);
}

void Reconciler::repeat_unknown() {
  for (const ContainerId id : table_.running()) {
    if (may_be_unknown(id)) news_.push_back(table_.find(id)->status);
  }
}

std::vector<ApplicationId> Reconciler::idle_applications() const {
  absl::btree_set<ApplicationId> idle = applications_;
  for (const ContainerId id : table_.running()) {
    idle.erase(table_.find(id)->status.container.application);
  }
  return {idle.begin(), idle.end()};
}

}  // namespace heddle
