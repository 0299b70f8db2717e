#pragma once

#include <map>
#include <span>

#include "policies/config/site/manager_options.h"
#include "policies/model/scheduling.h"

namespace heddle {

// A member of the cluster, as the store has it.
struct KnownNode {
  NodeKind kind = NodeKind::agent;
  std::vector<Container> containers;  // Its stored tasks and masters, with `node` not yet set.
};
using KnownNodes = std::map<std::string, KnownNode, std::less<>>;

// The known nodes that have not reported since the manager started, and the wait for them.
class LateNodes {
 public:
  LateNodes(KnownNodes known, const ManagerOptions& options, Time now);

  bool contains(std::string_view node) const { return nodes_.contains(node); }
  // Whether every known node's actor has given its size and label, or the wait is over. Passes are
  // held until then, since limits would be computed from too small a cluster.
  bool all_announced() const { return unannounced_ == 0 || !is_waiting(); }
  // Returns the node's stored containers, on the first call only. They stand in the ledger until
  // the node reports what really runs.
  std::span<const Container> announce(std::string_view node);
  // For a node that has reported or left the cluster. Returns the stored containers that stood in.
  std::vector<Container> remove(std::string_view node);

  // Whether any node is late and its wait has not run out.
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
