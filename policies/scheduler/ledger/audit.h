#pragma once

#include "policies/scheduler/ledger/cluster.h"

namespace heddle::engine {

// Recounts every total from the containers, asks and reservations, and returns a sentence for each
// total that differs.
std::vector<std::string> audit(const Cluster& cluster);

}  // namespace heddle::engine
