#pragma once

#include <absl/container/inlined_vector.h>

#include <span>

#include "policies/model/scheduling.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/nodes.h"

// The hosts and racks that an ask names, and how many containers it still wants on each.

namespace heddle::engine {

inline bool names_places(const Ask& ask) { return !ask.hosts.empty() || !ask.racks.empty(); }
// Whether it may run only on the hosts and racks that it names.
inline bool is_confined(const Ask& ask) { return ask.strict_locality && names_places(ask); }
bool has_same_places(const Ask& left, const Ask& right);
void copy_places(const Ask& from, Ask& to);
bool is_within_confines(const Ask& ask, const NodeSpec& node);
// The same, as it will be once the ask has a container on each of the `promised` nodes.
bool stays_within_confines(Ask ask, const NodeSpec& node, std::span<const Node* const> promised);

// The known hosts and racks where an ask still wants a container. Unless its locality is strict, a
// wanted host's rack is included even if the ask does not name it.
struct Preferences {
  absl::InlinedVector<const Place*, 4> hosts;
  absl::InlinedVector<const Place*, 4> racks;
};
Preferences preferences_of(const Nodes& nodes, const Ask& ask);

// Lowers the ask's counts for the node's host and rack. True if either has reached 0.
bool count_grant_on(Ask& ask, const NodeSpec& node);
// The same for the ask's latest `crossed` grants, which its sender had not yet seen. `held` are its
// application's containers.
void count_crossed_grants(const Ledger::Containers& held, Ask& ask, int64_t crossed);

}  // namespace heddle::engine
