#include "actors/metrics/node_totals.h"

#include <algorithm>

#include "actors/runtime/wire_values.h"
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
  members += sign;
  add_to(capacity, node.getCapacity(), sign);
  add_to(guaranteed, node.getGuaranteed(), sign);
  add_to(opportunistic, node.getOpportunistic(), sign);
  shift(measured_memory_mb, node.getMeasuredMemoryMb(), sign);
  shift(measured_millivcores, node.getMeasuredMilliVcores(), sign);
}

void NodeTotals::add(wire::NodeReport::Reader node, int64_t sign) {
  by_state_.at(static_cast<size_t>(node.getState())) += sign;
  if (has_left(node)) return;
  sums_.add(node, sign);
  const auto partition = by_label_.try_emplace(node.getLabel()).first;
  partition->second.add(node, sign);
  if (partition->second.members == 0) by_label_.erase(partition);
}

void NodeTotals::write(wire::NodeTotals::Builder out) const {
  out.setByState(kj::arrayPtr(by_state_.data(), by_state_.size()));
  auto partitions = out.initPartitions(by_label_.size());
  for (unsigned index = 0; const auto& [label, sums] : by_label_) {
    auto partition = partitions[index++];
    partition.setLabel(label);
    partition.setMembers(sums.members);
    to_wire(sums.capacity, partition.initCapacity(sums.capacity.size()));
    partition.setMeasuredMemoryMb(sums.measured_memory_mb);
    partition.setMeasuredMilliVcores(sums.measured_millivcores);
  }
}

}  // namespace heddle
