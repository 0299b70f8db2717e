#pragma once

#include "policies/model/queue_plan.h"
#include "policies/shares/measure.h"

namespace heddle::engine {

// The parts of the user limit's formula that change only with the leaf's capacities.
struct UserLimitBounds {
  Resources guarantee;
  Resources least;  // The limit's lower bound, while the users together are within the guarantee.
  Resources most;
  bool most_by_factor = false;  // Whether user-limit-factor sets `most`, or the queue's maximum.
};

// The leaf must have a user limit.
inline UserLimitBounds user_limit_bounds(const QueuePlan& plan, const QueueSpec& leaf,
                                         const Measure& measure, const Resources& minimum,
                                         const Resources& maximum) {
  const auto& settings = *leaf.user_limit;
  const Resources& step = plan.minimum_allocation;
  const Resources guarantee = measure.larger(minimum, step);
  const bool by_factor = settings.factor && !minimum.is_zero();
  return {.guarantee = guarantee,
          .least = scaled(guarantee, settings.minimum_share),
          .most = by_factor ? scaled(guarantee, *settings.factor) : round_down(maximum, step),
          .most_by_factor = by_factor};
}

}  // namespace heddle::engine
