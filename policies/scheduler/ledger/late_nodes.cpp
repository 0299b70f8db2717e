#include "policies/scheduler/ledger/late_nodes.h"

namespace heddle::engine {

void recount_late_node(Cluster& cluster, Node& node) {
  const Resources rest = node.spec.reported ? Resources{} : max_each(node.unallocated(), {});
  if (rest == node.unreported) return;
  node.partition->unreported += rest - std::exchange(node.unreported, rest);
  if (cluster.queues.front()->recovered_attempts > 0) node.partition->resized = true;
}

void count_recovered_attempt(Cluster& cluster, const Application& application, int64_t sign) {
  if (!application.spec.recovered_attempt) return;
  application.tenant->recovered_attempts += sign;
  for (Queue* queue = application.leaf; queue != nullptr; queue = queue->parent) {
    queue->recovered_attempts += sign;
  }
  for (const auto& partition : cluster.partitions) {
    if (!partition->unreported.is_zero()) partition->resized = true;
  }
}

}  // namespace heddle::engine
