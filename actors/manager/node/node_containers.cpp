#include "actors/manager/node/node_containers.h"

#include <algorithm>

#include "actors/manager/container_ids.h"
#include "actors/manager/wire_lists.h"

namespace heddle {

bool has_finished(const Message& status) {
  return status.as<wire::ContainerStatus>().getPhase() == wire::ContainerStatus::Phase::FINISHED;
}

bool NodeContainers::any_launched() const {
  return std::any_of(entries_.begin(), entries_.end(),
                     [](const auto& entry) { return static_cast<bool>(entry.second.status); });
}

Message NodeContainers::status_of(ContainerId id) const {
  const auto entry = entries_.find(id);
  return entry == entries_.end() ? Message() : entry->second.status;
}

std::vector<Message> NodeContainers::running() const {
  const auto runs = [](const Entry& entry) { return entry.status && !entry.finished; };
  std::vector<Message> statuses;
  for (const ContainerId id : ids_in_order(entries_, runs)) statuses.push_back(status_of(id));
  return statuses;
}

absl::btree_set<ApplicationId> NodeContainers::running_applications() const {
  absl::btree_set<ApplicationId> applications;
  for (const Message& status : running()) {
    applications.insert(
        from_wire(status.as<wire::ContainerStatus>().getAssignment().getApplication()));
  }
  return applications;
}

void NodeContainers::count(const Entry& entry, int64_t sign) {
  if (entry.finished) return;
  Load& load = loads_[static_cast<size_t>(entry.execution)];
  load.resources += entry.size * sign;
  load.containers += sign;
}

void NodeContainers::granted(wire::Grant::Reader grant) {
  const ContainerId id{grant.getContainer()};
  const ExecutionType execution = from_wire(grant.getExecution());
  const auto [entry, added] =
      entries_.try_emplace(id, Entry{from_wire(grant.getSize()), execution});
  if (added) count(entry->second, 1);
  if (!added && execution == ExecutionType::guaranteed) promoted(id);
}

void NodeContainers::promoted(ContainerId id) {
  const auto entry = entries_.find(id);
  if (entry == entries_.end()) return;
  count(entry->second, -1);
  entry->second.execution = ExecutionType::guaranteed;
  count(entry->second, 1);
  check_promotion(id, entry->second);
}

void NodeContainers::check_promotion(ContainerId id, const Entry& entry) {
  if (entry.status && !entry.finished && entry.execution == ExecutionType::guaranteed &&
      entry.status.as<wire::ContainerStatus>().getAssignment().getExecution() !=
          wire::ExecutionType::GUARANTEED) {
    unpromoted_.insert(id);
  } else {
    unpromoted_.erase(id);
  }
}

void NodeContainers::reported(const Message& status, const ResourceTypes& types) {
  const auto assignment = status.as<wire::ContainerStatus>().getAssignment();
  const ContainerId id{assignment.getContainer()};
  const auto [position, added] = entries_.try_emplace(id);
  Entry& entry = position->second;
  if (added) {
    entry.found = true;
    entry.size = types.dense_of_declared(from_wire(assignment.getResources()));
    entry.execution = from_wire(assignment.getExecution());
    count(entry, 1);
  }
  if (entry.finished) return;
  if (has_finished(status)) {
    count(entry, -1);
    entry = {.finished = true};
    unreleased_.insert(id);
    unobserved_.erase(id);
  }
  entry.status = status;
  check_promotion(id, entry);
}

void NodeContainers::observed(const Message& usage) {
  const auto entry = entries_.find({usage.as<wire::ContainerUsage>().getContainer()});
  if (entry == entries_.end() || entry->second.finished) return;
  entry->second.usage = usage;
  unobserved_.insert(entry->first);
}

void NodeContainers::forget_reports() {
  for (auto& [id, entry] : entries_) {
    if (!entry.finished) entry.status = {};
  }
  unpromoted_.clear();
}

void NodeContainers::write_news(wire::NodeUpdate::Builder update, bool snapshot) {
  if (snapshot) {
    for (const auto& [id, entry] : entries_) {
      if (entry.usage) unobserved_.insert(id);
      if (entry.finished && !entry.released) unreleased_.insert(id);
    }
    const std::vector<Message> statuses = running();
    auto list = update.initRunning(statuses.size());
    for (unsigned i = 0; i < list.size(); ++i) {
      list.setWithCaveats(i, statuses[i].as<wire::ContainerStatus>().getAssignment());
    }
  }
  releasing_.assign(unreleased_.begin(), unreleased_.end());
  fill_ids(update.initReleased(releasing_.size()), releasing_);
  std::vector<Message> usage;
  usage.reserve(unobserved_.size());
  for (const ContainerId id : unobserved_) usage.push_back(entries_.at(id).usage);
  fill_bodies<wire::ContainerUsage>(update.initUsage(usage.size()), usage);
  unreleased_.clear();
  unobserved_.clear();
}

void NodeContainers::news_answered() {
  for (const ContainerId id : std::exchange(releasing_, {})) {
    entries_.at(id).released = true;
    erase_if_done(id);
  }
}

void NodeContainers::committed(ContainerId id) {
  const auto entry = entries_.find(id);
  if (entry == entries_.end() || !entry->second.finished) return;
  entry->second.committed = true;
  erase_if_done(id);
}

void NodeContainers::erase_if_done(ContainerId id) {
  const Entry& entry = entries_.at(id);
  if (!entry.released || !entry.committed) return;
  entries_.erase(id);
  forgettable_.push_back(id);
}

}  // namespace heddle
