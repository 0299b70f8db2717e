#pragma once

#include "actors/simulation/simulated_cluster.h"

namespace heddle {

// What runs on the machines from before the leader's start, and is not in its ledger yet.
std::vector<ContainerRecord> find_unreported(SimulatedCluster& cluster, Scheduler& scheduler);

// Judges a pass with those counted too: no grant or promotion takes a queue past its maximum, and
// nothing is preempted while their nodes are waited for. Returns a sentence for each breach.
std::vector<std::string> find_passed_limits(SimulatedCluster& cluster, Scheduler& scheduler,
                                            const Decisions& decisions,
                                            std::span<const ContainerRecord> unreported, Time now);

}  // namespace heddle
