#include "actors/manager/application/master/master_containers.h"

#include <algorithm>
#include <set>

#include "actors/manager/calls.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

constexpr int64_t kFinishedInCluster = 100'000;
constexpr int64_t kMostFinishedInMemory = 1000;
constexpr size_t kFinishedInStore = 100;
constexpr size_t kMostEarlyReleases = 100'000;

}  // namespace

MasterContainers::MasterContainers(const ApplicationParts& parts, ContainerReconciler& reconciler)
    : parts_(parts), reconciler_(reconciler) {
  for (const ApplicationContainer* entry : parts_.containers.in_order()) {
    next_index_ = std::max(next_index_, entry->index + 1);
    if (!parts_.record.settled()) nodes_.insert(entry->node->number);
    if (entry->finished && !entry->container.master()) finished_.push_back(entry->id());
  }
}

void MasterContainers::add(ApplicationContainer entry) {
  entry.index = next_index_++;
  entry.undelivered = !entry.container.master();
  if (entry.container.master()) nodes_.insert(entry.node->number);
  parts_.containers.add(std::move(entry));
}

void MasterContainers::delivered(ContainerId id, Time launch_by) {
  parts_.containers.at(id).undelivered = false;
  launch_deadlines_.emplace_back(launch_by, id);
  if (early_releases_.erase(id) != 0) release(id);
}

void MasterContainers::release(ContainerId id) {
  if (parts_.containers.find(id) != nullptr) {
    return reconciler_.stop(id, {exit_status::kAborted, "Its master released it."});
  }
  early_releases_.insert(id);
  if (early_releases_.size() > kMostEarlyReleases) early_releases_.erase(early_releases_.begin());
}

void MasterContainers::finished(const ApplicationContainer& entry) {
  finished_.push_back(entry.id());
  if (!parts_.record.settled()) nodes_.insert(entry.node->number);
}

void MasterContainers::await_acknowledgement(ApplicationContainer& entry) {
  if (!std::exchange(entry.unacknowledged, true)) unacknowledged_.push_back(entry.id());
}

void MasterContainers::acknowledge(size_t count) {
  for (; count > 0 && !unacknowledged_.empty(); --count, unacknowledged_.pop_front()) {
    ApplicationContainer& entry = parts_.containers.at(unacknowledged_.front());
    entry.unacknowledged = false;
    reconciler_.acknowledge(entry);
  }
}

void MasterContainers::advance(int64_t applications) {
  ApplicationContainerTable& table = parts_.containers;
  for (; !launch_deadlines_.empty(); launch_deadlines_.pop_front()) {
    const auto [deadline, id] = launch_deadlines_.front();
    const ApplicationContainer* const entry = table.find_live(id);
    if (entry == nullptr || entry->reported) continue;
    if (parts_.context.now() < deadline) {
      parts_.alarm.set_for(deadline);
      break;
    }
    reconciler_.stop_unless_launched(id);
  }
  const int64_t share = std::clamp(kFinishedInCluster / std::max<int64_t>(applications, 1),
                                   int64_t{kFinishedInStore}, kMostFinishedInMemory);
  for (; std::ssize(finished_) > share; finished_.pop_front()) {
    const ApplicationContainer& oldest = table.at(finished_.front());
    if (oldest.unacknowledged || !oldest.is_committed()) break;
    table.drop(oldest.id());
  }
}

void MasterContainers::tell_nodes_of_end() {
  if (nodes_.empty()) return;
  const Message ended = application_ended(parts_.record.id());
  std::set<Address> nodes;  // One node may have several listings.
  for (const uint32_t number : std::exchange(nodes_, {}).members())
    nodes.insert(parts_.nodes[number].address);
  for (const Address& node : nodes) parts_.context.send(node, ended);
}

void MasterContainers::store_the_last() {
  const size_t count = std::min(finished_.size(), kFinishedInStore);
  for (size_t i = finished_.size() - count; i < finished_.size(); ++i) {
    parts_.containers.store(parts_.containers.at(finished_[i]));
  }
}

}  // namespace heddle
