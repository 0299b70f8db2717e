#pragma once

#include "messages/public/client.capnp.h"
#include "policies/model/resource_types.h"

namespace heddle {

// The member nodes' total capacity and use, updated with each report so that sampling is O(1).
struct NodeSums {
  // `sign` is 1 for a new report, and -1 for the one that it replaces.
  void add(wire::NodeReport::Reader node, int64_t sign);

  NamedResources capacity;
  NamedResources guaranteed;
  NamedResources opportunistic;
  int64_t measured_memory_mb = 0;
  int64_t measured_millivcores = 0;
};

void add_to(NamedResources& sums, capnp::List<wire::Amount>::Reader amounts, int64_t sign = 1);

}  // namespace heddle
