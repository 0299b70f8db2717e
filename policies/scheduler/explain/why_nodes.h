#pragma once

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/placement/node_filter.h"
#include "policies/scheduler/reservations/reservation.h"
#include "policies/scheduler/reservations/reservations.h"

namespace heddle::engine {

// Counts the nodes by why the filter refuses them. A node counts under its exclusion, or else under
// each resource type that it lacks.
class NodeTally {
 public:
  NodeTally(const Nodes& nodes, const NodeFilter& filter, const Reservations& reservations,
            const PendingAsk& ask);

  // These count only the nodes that the ask may use.
  int64_t large_enough() const { return large_enough_; }
  int64_t with_room() const { return with_room_; }
  int64_t to_borrow() const { return to_borrow_; }  // Of with_room(), those under a shared label.
  // A node that has room, but that the ask avoids for now after failures there. May be null.
  const Node* avoided() const { return closed(Exclusion::avoided).with_room; }
  // A node that has room, but that a master must leave to large tasks. May be null.
  const Node* left_to_tasks() const { return left_to_tasks_; }

  // The message for an ask that no node could take even when empty.
  std::string none_fits(std::string_view waiting) const;
  // The message for an ask that lacks room: the nodes ruled out, and any free room it may not use.
  std::string none_has_room() const;

 private:
  struct Closed {
    int64_t nodes = 0;
    const Node* large_enough = nullptr;
    const Node* with_room = nullptr;
  };

  const Closed& closed(Exclusion exclusion) const {
    return closed_[static_cast<size_t>(exclusion)];
  }

  void add(const Node& node);
  std::string ruled_out() const;
  std::string how_to_open(Exclusion exclusion, const Node& node) const;
  std::string how_to_fit() const;

  const NodeFilter& filter_;
  const Reservations& reservations_;
  const PendingAsk& ask_;
  int64_t nodes_ = 0;
  std::array<Closed, kExclusions> closed_{};
  std::array<int64_t, kMaxResourceTypes> too_small_{};
  std::array<int64_t, kMaxResourceTypes> too_full_{};
  Resources largest_;  // The most of each type on any node that the ask may use.
  const Node* left_to_tasks_ = nullptr;
  int64_t reserved_ = 0;
  const Reservation* kept_for_another_ = nullptr;
  int64_t large_enough_ = 0;
  bool fits_beside_masters_ = false;
  int64_t with_room_ = 0;
  int64_t to_borrow_ = 0;
};

}  // namespace heddle::engine
