#pragma once

#include <map>

#include "actors/manager/environment.h"
#include "policies/model/scheduling.h"

namespace heddle {

// A member of the cluster, as the store has it.
struct KnownNode {
  NodeKind kind = NodeKind::agent;
  std::vector<Container> containers;  // Its tasks and masters. They name no node yet.
};
using KnownNodes = std::map<std::string, KnownNode, std::less<>>;

// The known nodes that have not reported since the manager started, and the wait for them.
class LateNodes {
 public:
  LateNodes(KnownNodes known, const ManagerOptions& options, Time now);

  bool contains(std::string_view node) const { return nodes_.contains(node); }
  // Until each node's own actor has given its size and label, limits would be judged without it.
  bool all_announced() const { return unannounced_ == 0 || !is_waiting(); }
  // Returns its stored containers the first time. They stand in for its report in the ledger.
  std::span<const Container> announce(std::string_view node);
  // It has reported, or has left the cluster. Returns the containers that stood in.
  std::vector<Container> remove(std::string_view node);

  // Whether any is still worth waiting for.
  bool is_waiting() const { return !waits_.empty(); }
  Time next_deadline() const;
  // Ends the waits that have run out, and returns a sentence for each.
  std::vector<std::string> give_up(Time now);

 private:
  struct Late {
    KnownNode known;
    bool announced = false;
  };
  struct Wait {
    Time deadline;
    size_t nodes = 0;
  };

  std::map<std::string, Late, std::less<>> nodes_;
  std::map<NodeKind, Wait> waits_;
  size_t unannounced_;
};

}  // namespace heddle
