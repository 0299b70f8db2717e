#include "policies/engine/releases.h"

#include "policies/engine/applications.h"

namespace heddle::engine {
namespace {

// What a batch reads has to fit in the second-level cache, with room to spare.
constexpr size_t kReleasesAtOnce = 32;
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

// Each sweep follows the pointers that the one before has fetched. The room is likely to go to the
// same application, so its first ask is fetched too.
[[gnu::always_inline]] inline void prefetch_holders(const Batch& batch) {
  for (const Allocation* container : batch) {
    prefetch(&container->node->spec.takes_work, &container->node->reserved);
    prefetch(container->application, &container->application->tenant);
    prefetch(container->account, &container->account->claimed);
    __builtin_prefetch(&container->account->application);
  }
  for (const Allocation* container : batch) {
    const auto& on_node = container->node->containers;
    const auto& of_application = container->application->containers;
    __builtin_prefetch(&on_node[container->place_on_node]);
    __builtin_prefetch(&on_node.back());
    __builtin_prefetch(&of_application[container->place_in_application]);
    __builtin_prefetch(&of_application.back());
    const TenantAccount& user = container->account->tenant();
    prefetch(&user, &user.claimed);
    prefetch(&user.tenant, &user.masters_cleared);
    const auto bids = container->account->contenders.head();
    if (!bids.empty()) __builtin_prefetch(&static_cast<Bid*>(bids.front().contender)->demand);
  }
  for (const Allocation* container : batch) {
    __builtin_prefetch(&container->node->containers.back()->place_on_node);
    __builtin_prefetch(&container->application->containers.back()->place_in_application);
    const auto rivals = container->account->tenant().contenders.head();
    if (!rivals.empty()) prefetch(rivals.data(), rivals.data() + rivals.size());
    const QueueAccount& leaf = container->account->leaf();
    prefetch(&leaf, &leaf.claimed);
    prefetch(&leaf.queue, &leaf.maximum);
    const auto bids = container->account->contenders.head();
    if (!bids.empty()) prefetch(*static_cast<Bid*>(bids.front().contender)->demand);
  }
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
  prefetch_holders(batch);
  for (Allocation* container : batch) release_container(cluster, *container);
}

}  // namespace heddle::engine
