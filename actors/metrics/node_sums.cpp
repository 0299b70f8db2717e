#include "actors/metrics/node_sums.h"

#include <algorithm>

#include "messages/message.h"
#include "messages/node_states.h"

namespace heddle {
namespace {

// Unsigned arithmetic wraps on overflow, so a node's absurd figure is undone exactly by its next
// report.
void shift(int64_t& sum, int64_t amount, int64_t sign) {
  sum = static_cast<int64_t>(static_cast<uint64_t>(sum) +
                             static_cast<uint64_t>(amount) * static_cast<uint64_t>(sign));
}

}  // namespace

void add_to(NamedResources& sums, capnp::List<wire::Amount>::Reader amounts, int64_t sign) {
  for (const auto each : amounts) {
    auto sum = std::ranges::find(sums, view(each.getType()), &NamedAmount::type);
    if (sum == sums.end()) sum = sums.insert(sum, {each.getType(), 0});
    shift(sum->amount, each.getAmount(), sign);
  }
}

void NodeSums::add(wire::NodeReport::Reader node, int64_t sign) {
  if (has_left(node)) return;
  add_to(capacity, node.getCapacity(), sign);
  add_to(guaranteed, node.getGuaranteed(), sign);
  add_to(opportunistic, node.getOpportunistic(), sign);
  shift(measured_memory_mb, node.getMeasuredMemoryMb(), sign);
  shift(measured_millivcores, node.getMeasuredMilliVcores(), sign);
}

}  // namespace heddle
