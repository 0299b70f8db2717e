#include "policies/node/container_table.h"

#include "policies/model/prefetch.h"

namespace heddle {

const NodeContainer* NodeContainerTable::find(ContainerId id) const {
  const auto position = positions_.find(id);
  return position == positions_.end() ? nullptr : &entries_[position->second];
}

void NodeContainerTable::prefetch(ContainerId id) const {
  if (const NodeContainer* const entry = find(id)) heddle::prefetch(*entry);
}

NodeContainer* NodeContainerTable::entry_of(ContainerId id) {
  const auto position = positions_.find(id);
  return position == positions_.end() ? nullptr : &entries_[position->second];
}

NodeContainer& NodeContainerTable::entry_or_new(ContainerId id) {
  const auto [position, added] = positions_.try_emplace(id, entries_.size());
  if (!added) return entries_[position->second];
  // Doubling would waste too much, as a cluster has thousands of these tables.
  if (entries_.size() == entries_.capacity()) entries_.reserve(entries_.size() * 5 / 4 + 4);
  entries_.emplace_back().status.container.id = id;
  return entries_.back();
}

void NodeContainerTable::erase(ContainerId id) {
  const uint32_t position = positions_.extract(id).mapped();
  outcomes_ -= entries_[position].status.finished() ? 1 : 0;
  if (position + 1 != entries_.size()) {
    entries_[position] = std::move(entries_.back());
    positions_.at(entries_[position].status.container.id) = position;
  }
  entries_.pop_back();
}

std::vector<ContainerId> NodeContainerTable::running() const {
  return select([](const NodeContainer& entry) {
    return entry.ledger == NodeContainer::Ledger::held && entry.status.live();
  });
}

void NodeContainerTable::count(const NodeContainer& entry, int64_t sign) {
  if (entry.ledger != NodeContainer::Ledger::held) return;
  const Container& container = entry.status.container;
  Load& load = loads_[static_cast<size_t>(entry.counted_as)];
  load.resources += container.size() * sign;
  load.containers += sign;
  if (entry.status.live() && entry.counted_as == ExecutionType::guaranteed &&
      container.execution == ExecutionType::opportunistic) {
    if (sign > 0) unpromoted_.insert(container.id);
    if (sign < 0) unpromoted_.erase(container.id);
  }
}

template <class Edit>
void NodeContainerTable::change(NodeContainer& entry, Edit edit) {
  count(entry, -1);
  edit();
  count(entry, 1);
}

// The load must match the ledger, whatever size the node claims.
void NodeContainerTable::set_size(NodeContainer& entry, const Resources& size) {
  if (entry.status.container.size() == size) return;
  ContainerSpec spec = *entry.status.container.spec;
  spec.size = size;
  entry.status.container.spec = specs_.share(spec);
}

void NodeContainerTable::grant(ContainerId id, const Resources& size, ExecutionType execution,
                               Granted how) {
  NodeContainer& entry = entry_or_new(id);
  if (entry.in_ledger()) {
    if (how == Granted::by_decision) entry.found = false;
    if (entry.ledger != NodeContainer::Ledger::held) return;
    const bool promotes = execution == ExecutionType::guaranteed && entry.counted_as != execution;
    if (promotes) promote(id);
    if (entry.status.container.size() != size) change(entry, [&] { set_size(entry, size); });
    return;
  }
  if (!last_granted_ || last_granted_->size != size) last_granted_ = specs_.share({.size = size});
  change(entry, [&] {
    entry.ledger = NodeContainer::Ledger::held;
    entry.counted_as = execution;
    entry.status.container.spec = last_granted_;
  });
}

void NodeContainerTable::promote(ContainerId id) {
  NodeContainer* const entry = entry_of(id);
  if (entry != nullptr) change(*entry, [entry] { entry->counted_as = ExecutionType::guaranteed; });
}

void NodeContainerTable::report(const ContainerStatus& status, bool owned) {
  using Ledger = NodeContainer::Ledger;
  const ContainerId id = status.container.id;
  NodeContainer& entry = entry_or_new(id);
  if (entry.status.finished()) return;
  change(entry, [&] {
    const auto before = std::move(entry.status.container.spec);
    entry.status = status;
    if (status.finished()) {
      entry.ledger = Ledger::releasing;
      releases_due_.push_back(id);
      ++outcomes_;
      if (usage_.erase(id) != 0) usage_due_.erase(id);
      if (std::exchange(entry.stop, nullptr)) stopping_.erase(id);
    } else if (entry.ledger == Ledger::absent && owned) {
      entry.ledger = Ledger::held;
      entry.found = true;
      entry.counted_as = status.container.execution;
    } else if (entry.ledger == Ledger::held) {
      set_size(entry, before->size);
    }
  });
}

void NodeContainerTable::mark_listed(ContainerId id, uint32_t list) {
  if (NodeContainer* const entry = entry_of(id)) entry->listed_in = list;
}

void NodeContainerTable::observe(const ContainerUsage& usage) {
  NodeContainer* const entry = entry_of(usage.id);
  if (entry == nullptr || entry->ledger != NodeContainer::Ledger::held) return;
  usage_[usage.id] = usage;
  usage_due_.insert(usage.id);
}

void NodeContainerTable::mark_stop(ContainerId id, const StopReason& reason) {
  NodeContainer* const entry = entry_of(id);
  if (entry == nullptr || !entry->status.live() || entry->stop) return;
  entry->stop = std::make_unique<const StopReason>(reason);
  stopping_.insert(id);
}

void NodeContainerTable::forget_reports() {
  for (const ContainerId id : select([](const auto& entry) { return entry.status.live(); })) {
    NodeContainer& entry = *entry_of(id);
    entry.stop.reset();
    change(entry, [&entry] { entry.status.phase = ContainerStatus::Phase::granted; });
    if (!entry.in_ledger()) erase(id);
  }
  stopping_.clear();
}

void NodeContainerTable::begin_generation() {
  // The node registers before it is a member again, and lists its finished containers then.
  for (const ContainerId id : select([](const auto& entry) { return !entry.status.live(); })) {
    erase(id);
  }
  for (NodeContainer& entry : entries_) {
    entry.ledger = NodeContainer::Ledger::absent;
  }
  usage_.clear();
  loads_ = {};
  unpromoted_.clear();
  usage_due_.clear();
  releases_due_.clear();
  releases_sent_.clear();
}

NodeContainerTable::LedgerChanges NodeContainerTable::take_ledger_changes(bool snapshot) {
  releases_sent_.insert(releases_sent_.end(), releases_due_.begin(), releases_due_.end());
  releases_due_.clear();
  std::ranges::sort(releases_sent_);
  if (snapshot) {
    for (const auto& [id, usage] : usage_) usage_due_.insert(id);
  }
  LedgerChanges changes{.released = releases_sent_};
  for (const ContainerId id : usage_due_) changes.usage.push_back(usage_.at(id));
  usage_due_.clear();
  return changes;
}

void NodeContainerTable::ledger_answered() {
  for (const ContainerId id : releases_sent_) prefetch(id);
  for (const ContainerId id : releases_sent_) {
    NodeContainer& entry = *entry_of(id);
    entry.ledger = NodeContainer::Ledger::released;
    erase_if_done(entry);
  }
  releases_sent_ = {};
}

void NodeContainerTable::mark_change_due(ContainerId id) {
  NodeContainer& entry = *entry_of(id);
  if (!entry.change_due) changes_due_.push_back(id);
  entry.change_due = true;
}

std::vector<const NodeContainer*> NodeContainerTable::take_changes() {
  std::vector<const NodeContainer*> changed;
  changed.reserve(changes_due_.size());
  for (const ContainerId id : std::exchange(changes_due_, {})) {
    NodeContainer* const entry = entry_of(id);
    if (entry == nullptr || !entry->change_due) continue;
    entry->change_due = false;
    changed.push_back(entry);
  }
  return changed;
}

void NodeContainerTable::commit(ContainerId id) {
  NodeContainer* const entry = entry_of(id);
  if (entry == nullptr || !entry->status.finished()) return;
  entry->committed = true;
  erase_if_done(*entry);
}

void NodeContainerTable::erase_if_done(const NodeContainer& entry) {
  if (entry.ledger != NodeContainer::Ledger::released || !entry.committed) return;
  if (entry.listed_in != 0) let_node_forget(entry.status.full_id());
  erase(entry.status.container.id);
}

}  // namespace heddle
