#pragma once

#include "policies/scheduler/preemption/preemption.h"
#include "policies/scheduler/preemption/victims.h"

// What is reported of each victim: the reason, who benefits, and the shares at that moment.
namespace heddle::engine {

// A sentence with the ideal shares of the ask's leaf and its victims' leaves. `shares` is by
// position in the tree.
std::string describe_ideal_shares(const Cluster& cluster, const Proposal& proposal,
                                  const std::vector<Resources>& shares);
// A sentence on the queue above the ask's leaf that is owed the room.
std::string describe_parent(const Cluster& cluster, const QueueAccount& parent, Grounds grounds);

void report(Cluster& cluster, Preemption::Step step, const Allocation& victim, const Demand& demand,
            Grounds grounds, std::string_view ideal_shares);
void report_spared(Cluster& cluster, const Allocation& victim, const Beneficiary& former);

}  // namespace heddle::engine
