#include "policies/node/membership.h"

namespace heddle {
namespace {

// Three, plus a margin so that the third heartbeat is not judged at the very moment that it is due.
constexpr double kMissedHeartbeats = 3.5;
// How long a lost node stays in the reports.
constexpr Duration kLostNodeMemory = std::chrono::hours(24);
// How long past a drain's deadline its containers have to stop, before they count as lost.
constexpr Duration kDrainGrace = std::chrono::seconds(10);

}  // namespace

Membership after_registration(const Membership& before, NodeIdentity identity, bool drained,
                              Time now, const std::function<uint64_t()>& new_generation) {
  const bool stays_out = drained && !before.member();
  const bool continues =
      stays_out ? before.known : before.member() && before.identity.instance == identity.instance;
  return {.known = true,
          .identity = std::move(identity),
          .generation = continues ? before.generation : new_generation(),
          .left_at = stays_out ? std::optional(before.left_at.value_or(now)) : std::nullopt};
}

OrderRoute route_order(const Membership& membership, bool stored, bool in_step,
                       uint64_t generation) {
  if (!stored) return OrderRoute::wait;
  if (!membership.member() || generation != membership.generation) {
    return OrderRoute::container_lost;
  }
  return in_step ? OrderRoute::relay : OrderRoute::wait;
}

Duration silence_limit(Duration heartbeat) {
  return duration_cast<Duration>(heartbeat * kMissedHeartbeats);
}

Time silence_deadline(const Membership& membership, Time silent_since, Duration expiry) {
  return membership.left_at ? *membership.left_at + kLostNodeMemory : silent_since + expiry;
}

DrainStep drain_step(const DrainProgress& progress, Time deadline, Time now) {
  if (now < deadline) return {.leave = progress.closed && !progress.needed, .look_again = deadline};
  if (now >= deadline + kDrainGrace) return {.leave = true};
  return {.stop_containers = true,
          .leave = progress.closed && !progress.has_containers,
          .look_again = deadline + kDrainGrace};
}

}  // namespace heddle
