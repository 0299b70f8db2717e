#pragma once

#include <string>
#include <vector>

#include "policies/model/scheduling.h"
#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/placement/trial.h"
#include "policies/scheduler/preemption_cause.h"

// What is reported of each victim: the reason, who benefits, and the shares at that moment.

namespace heddle::engine {

// A sentence with the ideal shares of the ask's leaf and its victims' leaves. `shares` is by
// position in the tree.
std::string describe_ideal_shares(const Placement& placement, const std::vector<Resources>& shares);
// A sentence on the queue above the ask's leaf that is owed the room.
std::string describe_parent(const QueueAccount& parent, PreemptionCause cause);

Preemption notice_of(Preemption::Step step, const Allocation& victim, Time deadline,
                     const PendingAsk& ask, PreemptionCause cause, std::string_view note);
Preemption notice_of_sparing(const Allocation& victim, Time deadline, ApplicationId beneficiary,
                             PreemptionCause cause);

}  // namespace heddle::engine
