#pragma once

#include "policies/scheduler/ledger/cluster.h"

// A release spends most of its time on cache misses, one pointer after another. Releases that come
// in a row are therefore applied as a batch, in order, with prefetching to overlap the misses.
namespace heddle::engine {

// Until enter_releases(), the cluster must not be read or changed in any other way.
void note_release(Cluster& cluster, ContainerId container);
void enter_releases(Cluster& cluster);

}  // namespace heddle::engine
