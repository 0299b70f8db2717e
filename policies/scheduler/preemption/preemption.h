#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Takes containers back for asks that are due the room. Each preemption is a claim: a reservation
// for one named ask, with the victims that will make room for it.
namespace heddle::engine {

// Takes or spares the victims whose grace has run out, and runs a round if one is due. True if it
// may have changed what can be granted.
bool preempt(Cluster& cluster);
// When the next round is due. Absent unless something has changed since the last round, or a
// starvation timeout is running.
std::optional<Time> preemption_round_due(const Cluster& cluster);

struct Beneficiary {
  ApplicationId application;
  Grounds grounds = Grounds::queue_guarantee;
};
// Call when the victims' claim on `node` has ended. Each victim goes to another claim there that
// needs it, or is spared.
void pass_on_victims(Cluster& cluster, const std::vector<Allocation*>& victims, Node& node,
                     const Beneficiary& former);
// Call before releasing any container: if it is a victim, this detaches it from its claim.
void forget_victim(Cluster& cluster, Allocation& container);

}  // namespace heddle::engine
