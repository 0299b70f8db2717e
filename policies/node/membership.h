#pragma once

#include <functional>
#include <optional>
#include <string>

#include "policies/model/resource_types.h"
#include "policies/model/time.h"

// When a node joins the cluster, and when it leaves.
namespace heddle {

// What a node says of itself when it registers.
struct NodeIdentity {
  uint64_t instance = 0;  // A new value means that all the node's containers are gone.
  NamedResources capacity;
  std::string label;
  bool stock = false;
  std::string http_address;
  std::string version;

  bool operator==(const NodeIdentity&) const = default;
};

// A node is unknown, a member, or a former member. Its generation changes whenever it loses its
// containers, which is when it leaves, rejoins, or registers as a new instance.
struct Membership {
  bool known = false;
  NodeIdentity identity;
  uint64_t generation = 0;
  std::optional<Time> left_at;
  bool shut_down = false;  // It left by saying goodbye.

  bool member() const { return known && !left_at; }
  bool operator==(const Membership&) const = default;
};

// A drained node may register, but stays out. `new_generation` is called only if one is needed.
Membership after_registration(const Membership& before, NodeIdentity identity, bool drained,
                              Time now, const std::function<uint64_t()>& new_generation);

// A NodeManager sends no instance id. If it registers unasked, with no containers or applications,
// it has restarted without recovery.
inline bool is_same_stock_instance(const Membership& before, bool asked, bool holds_anything) {
  return before.identity.stock && (asked || holds_anything);
}

// What becomes of an application's order for a container that was granted in `generation`. Nothing
// is decided until the membership is `stored`, as a manager that takes over must decide the same.
enum class OrderRoute { relay, wait, container_lost };
OrderRoute route_order(const Membership& membership, bool stored, bool in_step,
                       uint64_t generation);

// How long a node may go unheard before it takes no work.
Duration silence_limit(Duration heartbeat);
// When a silent member is lost, or a silent former member is forgotten.
Time silence_deadline(const Membership& membership, Time silent_since, Duration expiry);

struct DrainProgress {
  bool closed = false;  // The node's containers are known, and no more grants can arrive.
  bool needed = false;  // It has a container, a grant, or files that others may fetch.
  bool has_containers = false;
};
struct DrainStep {
  bool stop_containers = false;
  bool leave = false;
  Time look_again = Time::max();
};
DrainStep drain_step(const DrainProgress& progress, Time deadline, Time now);

}  // namespace heddle
