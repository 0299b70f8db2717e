#include "actors/manager/application/master_containers.h"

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

MasterContainers::MasterContainers(const ApplicationParts& parts, ContainerDriver& driver)
    : parts_(parts), driver_(driver) {
  for (const auto& [id, run] : parts_.state.runs()) {
    next_index_ = std::max(next_index_, run.index + 1);
    if (!parts_.state.settled()) nodes_.insert(run.node);
    if (run.finished && !run.terms->master) finished(id);
  }
}

void MasterContainers::add(ContainerId id, ContainerRun run) {
  run.index = next_index_++;
  if (run.terms->master) {
    nodes_.insert(run.node);
  } else {
    undelivered_.insert(id);
  }
  parts_.state.add_run(id, std::move(run));
}

void MasterContainers::delivered(ContainerId id, Duration launch_within) {
  undelivered_.erase(id);
  unlaunched_.emplace_back(parts_.context.now() + launch_within, id);
  if (early_releases_.erase(id) != 0) release(id);
}

bool MasterContainers::finished(ContainerId id) {
  finished_.push_back(id);
  if (!parts_.state.settled()) nodes_.insert(parts_.state.run(id).node);
  return undelivered_.erase(id) == 0;
}

void MasterContainers::release(ContainerId id) {
  if (parts_.state.find_run(id) != nullptr) {
    return driver_.stop(id, {exit_status::kAborted, "Its master released it."});
  }
  early_releases_.insert(id);
  if (early_releases_.size() > kMostEarlyReleases) early_releases_.erase(early_releases_.begin());
}

void MasterContainers::advance(const absl::btree_set<ContainerId>& held, int64_t applications) {
  ApplicationState& state = parts_.state;
  for (; !unlaunched_.empty(); unlaunched_.pop_front()) {
    const auto [deadline, id] = unlaunched_.front();
    const ContainerRun* const run = state.live_run(id);
    if (run == nullptr || run->reported) continue;
    if (parts_.context.now() < deadline) {
      parts_.alarm.set_for(deadline);
      break;
    }
    driver_.stop_unless_launched(id);
  }
  const int64_t share = std::clamp(kFinishedInCluster / std::max<int64_t>(applications, 1),
                                   int64_t{kFinishedInStore}, kMostFinishedInMemory);
  for (; std::ssize(finished_) > share; finished_.pop_front()) {
    if (held.contains(finished_.front()) || !state.is_committed(finished_.front())) break;
    state.drop_run(finished_.front());
  }
}

void MasterContainers::tell_nodes_of_end() {
  if (nodes_.empty()) return;
  const Message ended = application_ended(parts_.state.id());
  const auto nodes = std::exchange(nodes_, {});
  for (const Address& node : std::set(nodes.begin(), nodes.end())) parts_.context.send(node, ended);
}

void MasterContainers::store_the_last() {
  const size_t count = std::min(finished_.size(), kFinishedInStore);
  for (size_t i = finished_.size() - count; i < finished_.size(); ++i) {
    parts_.state.store_run(finished_[i]);
  }
}

}  // namespace heddle
