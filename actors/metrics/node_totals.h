#pragma once

#include <array>
#include <map>
#include <string>

#include "messages/internal/queries.capnp.h"
#include "policies/model/resource_types.h"

namespace heddle {

// By wire::NodeState.
using NodeCounts = std::array<int64_t, static_cast<size_t>(wire::NodeState::SHUTDOWN) + 1>;

// Some member nodes' capacity and use.
struct NodeSums {
  void add(wire::NodeReport::Reader node, int64_t sign);

  int64_t members = 0;
  NamedResources capacity;
  NamedResources guaranteed;
  NamedResources opportunistic;
  int64_t measured_memory_mb = 0;
  int64_t measured_millivcores = 0;
};

// Kept up with each report, so that no sample or answer has to go through the nodes.
class NodeTotals {
 public:
  // `sign` is 1 for a new report, and -1 for the one that it replaces.
  void add(wire::NodeReport::Reader node, int64_t sign);

  const NodeCounts& by_state() const { return by_state_; }
  const NodeSums& sums() const { return sums_; }
  void write(wire::NodeTotals::Builder out) const;

 private:
  NodeCounts by_state_{};
  NodeSums sums_;
  std::map<std::string, NodeSums> by_label_;
};

void add_to(NamedResources& sums, capnp::List<wire::Amount>::Reader amounts, int64_t sign = 1);

}  // namespace heddle
