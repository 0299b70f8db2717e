#pragma once

#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ordering/ranking.h"
#include "policies/scheduler/structures/shapes.h"

// Whose turn it is: reads the order that Accounts keeps. The orderings are in ordering/ranks.h.

namespace heddle::engine {

// Where the account stands among its siblings, whether or not it wants anything.
Rank rank_of(const Account& account);

// The application under the queue whose turn it is, among those that want something that fits and
// that no limit below is known to refuse. Narrows `fit` to what those limits allow. May be null.
const ApplicationAccount* first_application(const QueueAccount& queue, Fit& fit);

// Whether `left` is served before `right`. Both must be in the same pool.
bool precedes(const ApplicationAccount& left, const ApplicationAccount& right);

}  // namespace heddle::engine
