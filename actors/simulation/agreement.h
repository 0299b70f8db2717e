#pragma once

#include <span>

#include "actors/simulation/simulated_cluster.h"

namespace heddle {

// Checks a quiescent cluster: the ledger must balance, and the machines and the reports of nodes,
// queues and applications must all agree with it. Returns a sentence for each disagreement.
// Advances the simulation a little, to make its requests.
std::vector<std::string> find_disagreements(SimulatedCluster& cluster, const ResourceTypes& types,
                                            std::span<const ApplicationId> applications);

}  // namespace heddle
