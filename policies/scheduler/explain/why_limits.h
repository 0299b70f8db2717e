#pragma once

#include <string>
#include <vector>

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/limits/master_limits.h"
#include "policies/scheduler/limits/queue_maximum.h"
#include "policies/scheduler/limits/running_limits.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/scheduler/reservations/reservation.h"

// Puts a limit's refusal into words: the limit's value, the setting behind it, and what is counted
// against it. The caller adds the full stop.

namespace heddle::engine {

std::string describe_running_limit(const Application& application, const RunningRefusal& refusal);
std::string describe_master_limit(const PendingAsk& master, const MasterRefusal& refusal);
// For a master held back to keep room for tasks: a whole sentence on what would let it start.
std::string describe_end_of_crowding(const PendingAsk& master, const MasterRefusal& refusal,
                                     Time now);
std::string describe_user_limit(const UserAccount& user, const UserRefusal& refusal);

// The refusals of the maximums above the ask, from its leaf upward. Each names the queue whose
// setting the maximum is. `reservation` is one of the ask's, if all its containers have one.
std::vector<MaximumRefusal> binding_maximums(const PendingAsk& ask, const Reservation* reservation);
std::string describe_maximum(const PendingAsk& ask, const MaximumRefusal& maximum);

// The configured fraction of the leaf's resources that its masters may hold. Absent: no limit.
std::optional<Fraction> master_share_of(const QueueAccount& leaf);

}  // namespace heddle::engine
