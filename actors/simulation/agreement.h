#pragma once

#include <span>

#include "actors/simulation/simulated_cluster.h"

namespace heddle {

// Once messages have drained, the ledger must balance, and the machines and the reports of nodes,
// queues and applications must all say what it says. Returns a sentence for each that does not.
// It runs the simulation a little, to ask.
std::vector<std::string> find_disagreements(SimulatedCluster& cluster, const ResourceTypes& types,
                                            std::span<const ApplicationId> applications);

}  // namespace heddle
