#pragma once

#include <optional>

#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ledger/accounts.h"

// How much of a leaf one user may hold. As in YARN, a user is refused only once it holds more than
// the limit, so the size of an ask plays no part, and small asks cannot starve a large one here.

namespace heddle::engine {

struct UserLimit {
  // Which term of the formula decides.
  enum class Cause { factor, queue_maximum, other_users };

  Resources amount;
  Cause cause = Cause::factor;
};

struct UserRefusal {
  UserLimit limit;
  Resources holding;
  Resources unreported;  // What the user may hold on late nodes, which was added to `holding`.
};

// The limit that grants obey, which depends on what the user itself is `holding`. The user counts
// as active even if it has no ask. The leaf must have a user limit.
UserLimit user_limit(const UserAccount& user, const Resources& holding);
// The most that the limit can grow to.
Resources user_ceiling(const UserAccount& user);
// The user's share if every user that holds or wants anything in the leaf took its own.
// `total_weight` is the sum of those users' weights.
Resources user_share(const UserAccount& user, Fraction total_weight);

// Absent if a user that holds this much may be granted more.
std::optional<UserRefusal> user_refusal(const UserAccount& user, const Resources& holding);
// How many containers of that size, up to `most`, a user within its limit is granted in a row.
int64_t grants_within_user_limit(const UserAccount& user, const Resources& size, int64_t most);

// Takes the user out of the order if it is over its limit, and says whether it did.
bool hold_back_if_over_limit(Accounts& accounts, const UserAccount& user);
// Puts the leaf's users that are no longer over their limits back into the order.
void review_users(Accounts& accounts, const QueueAccount& leaf);

}  // namespace heddle::engine
