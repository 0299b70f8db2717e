#pragma once

#include <span>

#include "policies/scheduler/ledger/cluster.h"

// The hosts and racks that an ask names, and how many containers it still wants on each.
namespace heddle::engine {

inline bool names_places(const Ask& ask) { return !ask.hosts.empty() || !ask.racks.empty(); }
// Whether it may run only on the hosts and racks that it names.
inline bool is_confined(const Ask& ask) { return ask.strict_locality && names_places(ask); }
bool has_same_places(const Ask& left, const Ask& right);
bool is_within_confines(const Ask& ask, const NodeSpec& node);
// The same, once it has a container on each of the `promised` nodes.
bool stays_within_confines(Ask ask, const NodeSpec& node, std::span<const Node* const> promised);

// The known hosts and racks where an ask still wants a container. Unless it is strict, so does a
// rack that it leaves out, if it wants one of that rack's hosts.
struct Preferences {
  absl::InlinedVector<Place*, 4> hosts;
  absl::InlinedVector<Place*, 4> racks;
};
Preferences preferences_of(Cluster& cluster, const Ask& ask);

// Lowers the counts of the node's host and rack. True if it has had enough of either.
bool count_grant_on(Ask& ask, const NodeSpec& node);
// The same for the ask's latest grants, which its sender had not seen.
void count_crossed_grants(const Application& application, Ask& ask, int64_t crossed);
// Takes over the places of an ask that was sent again. True if anything changed.
bool adopt_locality(Demand& demand, const Ask& sent);

}  // namespace heddle::engine
