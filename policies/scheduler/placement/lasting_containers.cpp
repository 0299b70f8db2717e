#include "policies/scheduler/placement/lasting_containers.h"

namespace heddle::engine {
namespace {

constexpr Duration kLeastLastingAge = std::chrono::minutes(5);

}  // namespace

void measure_ended(const Cluster& cluster, Node& node) {
  const Time granted = std::exchange(node.oldest_ended, Time::max());
  if (granted > cluster.now - kLeastLastingAge / 2) return;
  node.longest_run = std::max(node.longest_run, cluster.now - granted);
  node.lasting_until = Time::min();
}

void forget_ended(Node& node) {
  node.longest_run = {};
  node.lasting_until = Time::min();
}

Resources room_in_prospect(const Cluster& cluster, Node& node) {
  measure_ended(cluster, node);
  if (cluster.now >= node.lasting_until) {
    const Duration age = std::max(kLeastLastingAge, 2 * node.longest_run);
    node.lasting = {};
    node.lasting_until = cluster.now + age;
    for (const Allocation* container : node.containers) {
      if (container->execution != ExecutionType::guaranteed) continue;
      if (container->granted + age <= cluster.now) {
        node.lasting += container->size();
      } else {
        node.lasting_until = std::min(node.lasting_until, container->granted + age);
      }
    }
  }
  return node.spec.capacity - node.lasting;
}

void note_stall(const Cluster& cluster, QueueAccount& queue) {
  queue.lasting = queue.used - queue.masters;
  queue.stalled_at = cluster.now;
}

void end_stalls(const Allocation& container) {
  for (QueueAccount* queue = &container.account->leaf(); queue != nullptr;
       queue = queue->parent_queue()) {
    if (container.granted < queue->stalled_at) queue->lasting = {};
  }
}

}  // namespace heddle::engine
