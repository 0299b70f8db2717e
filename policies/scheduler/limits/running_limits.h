#pragma once

#include "policies/scheduler/ledger/cluster.h"

// How many applications a queue or a user may run at once. The others wait at the turnstile that
// refused them, and are looked at again only when it has room.
namespace heddle::engine {

void seek_admission(Cluster& cluster, Application& application);
// Admits, in order, the waiting applications that every limit now lets in.
void admit_applications(Cluster& cluster);
// Admits the application without checking the limits.
void admit(Cluster& cluster, Application& application);
// Frees the application's place among the running ones, or in a waiting line.
void leave_turnstiles(Cluster& cluster, Application& application);

}  // namespace heddle::engine
