#pragma once

namespace heddle::engine {

// Why an ask may take another's room. The last three apply within one leaf.
enum class PreemptionCause {
  queue_guarantee,
  queue_balance,  // Its part of what others borrow, beyond its guarantee.
  minimum_share,
  fair_share,
  priority,
  user_limit,
  application_share,
};

constexpr bool is_within_queue(PreemptionCause cause) { return cause >= PreemptionCause::priority; }

}  // namespace heddle::engine
