#include "actors/manager/application/master/master_containers.h"

#include <algorithm>
#include <ranges>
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
  ApplicationContainer& entry = parts_.containers.at(id);
  entry.undelivered = false;
  entry.launch_by = launch_by;
  first_launch_deadline_ = std::min(first_launch_deadline_, launch_by);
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

void MasterContainers::prefetch_first(const std::deque<ContainerId>& ids, size_t count) const {
  for (const ContainerId id : ids | std::views::take(count)) parts_.containers.prefetch(id);
}

void MasterContainers::acknowledge(size_t count) {
  prefetch_first(unacknowledged_, count);
  for (; count > 0 && !unacknowledged_.empty(); --count, unacknowledged_.pop_front()) {
    ApplicationContainer& entry = parts_.containers.at(unacknowledged_.front());
    entry.unacknowledged = false;
    reconciler_.acknowledge(entry);
  }
}

// Nearly all are launched long before this, so no list of deadlines is kept.
void MasterContainers::expire_unlaunched() {
  const Time now = parts_.context.now();
  first_launch_deadline_ = Time::max();
  for (ApplicationContainer* entry : parts_.containers.in_order()) {
    if (entry->finished || entry->reported) continue;
    if (entry->launch_by <= now) {
      entry->launch_by = Time::max();
      reconciler_.stop_unless_launched(entry->id());
    }
    first_launch_deadline_ = std::min(first_launch_deadline_, entry->launch_by);
  }
}

void MasterContainers::advance(int64_t applications) {
  if (first_launch_deadline_ <= parts_.context.now()) expire_unlaunched();
  if (first_launch_deadline_ != Time::max()) parts_.alarm.set_for(first_launch_deadline_);
  const auto share =
      static_cast<size_t>(std::clamp(kFinishedInCluster / std::max<int64_t>(applications, 1),
                                     int64_t{kFinishedInStore}, kMostFinishedInMemory));
  const size_t kept = std::max(share, unacknowledged_.size());
  if (finished_.size() <= kept) return;
  prefetch_first(finished_, finished_.size() - kept);
  for (; finished_.size() > kept; finished_.pop_front()) {
    const ApplicationContainer& oldest = parts_.containers.at(finished_.front());
    if (oldest.unacknowledged || !oldest.is_committed()) break;
    parts_.containers.drop(oldest.id());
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
