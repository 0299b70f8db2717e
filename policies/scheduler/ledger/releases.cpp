#include "policies/scheduler/ledger/releases.h"

#include "policies/scheduler/ledger/applications.h"

namespace heddle::engine {
namespace {

constexpr size_t kReleasesAtOnce = 64;
using Batch = absl::InlinedVector<Allocation*, kReleasesAtOnce>;

Batch look_up(const Cluster& cluster) {
  Batch batch;
  for (const ContainerId id : cluster.releases) {
    const auto found = cluster.containers.find(id);
    if (found == cluster.containers.end()) continue;
    prefetch(*found->second);
    batch.push_back(found->second.get());
  }
  // A release may be repeated.
  const auto is_repeated = [](Allocation* container) {
    const bool repeated = container->released;
    container->released = true;
    return repeated;
  };
  batch.erase(std::remove_if(batch.begin(), batch.end(), is_repeated), batch.end());
  return batch;
}

// Each of these follows the pointers that the one before has fetched.
[[gnu::always_inline]] inline void prefetch_holders(const Allocation& container) {
  prefetch(&container.node->spec.takes_work, &container.node->reserved);
  __builtin_prefetch(&container.node->free.amounts.back());
  prefetch(container.application, &container.application->tenant);
  prefetch_account(*container.account);
}

[[gnu::always_inline]] inline void prefetch_lists(const Allocation& container) {
  __builtin_prefetch(&container.node->containers[container.place_on_node]);
  __builtin_prefetch(&container.node->containers.back());
  __builtin_prefetch(&container.application->containers[container.place_in_application]);
  __builtin_prefetch(&container.application->containers.back());
  prefetch_account(container.account->tenant());
  const auto bids = container.account->contenders.head();
  if (!bids.empty()) __builtin_prefetch(&static_cast<const Bid*>(bids.front().contender)->demand);
}

[[gnu::always_inline]] inline void prefetch_neighbours(const Allocation& container) {
  __builtin_prefetch(&container.node->containers.back()->place_on_node);
  __builtin_prefetch(&container.application->containers.back()->place_in_application);
  container.account->tenant().contenders.prefetch_head();
  prefetch_account(container.account->leaf());
}

[[gnu::always_inline]] inline void prefetch_the_rest(const Allocation& container) {
  // The room is likely to go to the same application.
  const auto bids = container.account->contenders.head();
  if (!bids.empty()) prefetch(*static_cast<const Bid*>(bids.front().contender)->demand);
  container.account->leaf().contenders.prefetch_head();
  __builtin_prefetch(&container.account->leaf().queue->ordering);
}

}  // namespace

void note_release(Cluster& cluster, ContainerId container) {
  cluster.containers.prefetch(container);
  cluster.releases.push_back(container);
  if (cluster.releases.size() == kReleasesAtOnce) enter_releases(cluster);
}

void enter_releases(Cluster& cluster) {
  if (cluster.releases.empty()) return;
  const Batch batch = look_up(cluster);
  cluster.releases.clear();
  // Each container is a stage behind the next, so that memory is read while the work goes on.
  for (size_t step = 0; step < batch.size() + 4; ++step) {
    const auto at_stage = [&](size_t stage) {
      return step >= stage && step - stage < batch.size() ? batch[step - stage] : nullptr;
    };
    if (const Allocation* container = at_stage(3)) prefetch_the_rest(*container);
    if (const Allocation* container = at_stage(2)) prefetch_neighbours(*container);
    if (const Allocation* container = at_stage(1)) prefetch_lists(*container);
    if (const Allocation* container = at_stage(0)) prefetch_holders(*container);
    if (Allocation* container = at_stage(4)) release_container(cluster, *container);
  }
}

}  // namespace heddle::engine
