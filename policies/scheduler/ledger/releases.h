#pragma once

#include "policies/scheduler/ledger/cluster.h"

// A release mostly waits for memory, one pointer after another. Those that come in a row are
// therefore entered together, in their order, so that their waits overlap.
namespace heddle::engine {

// Until enter_releases(), the cluster must not be read or changed in any other way.
void note_release(Cluster& cluster, ContainerId container);
void enter_releases(Cluster& cluster);

}  // namespace heddle::engine
