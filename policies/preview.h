#pragma once

#include <functional>
#include <variant>

#include "policies/snapshot.h"

// What a change of configuration would do, found by running the engine twice on a snapshot: with
// the change and without. In both, no container ends by itself and nothing new is asked for.
namespace heddle {

struct ProposedChange {
  std::shared_ptr<const QueuePlan> plan;
  // What becomes of a node; absent if it must leave. Null: nodes stay as they are.
  std::function<std::optional<NodeSpec>(const NodeSpec&)> node;
};

using TermValue = std::variant<std::monostate, NamedResources, int64_t, double, std::string, bool>;

struct TermChange {
  std::string subject;  // A queue's path, or a node's name.
  std::string label;
  std::string field;
  TermValue from;
  TermValue to;
};

// The containers that one application would be granted.
struct ForeseenStart {
  ApplicationSpec application;
  bool holds_nothing = false;
  int64_t containers = 0;
  int64_t opportunistic_containers = 0;
  Resources resources;
  Duration after = Duration::max();
};

struct ForeseenVictim {
  Container container;
  ApplicationSpec application;
  std::string node;
  std::string reason;
  std::string explanation;
  std::optional<ApplicationId> beneficiary;
  Duration after{};
};

// Each list has the soonest first.
struct ForeseenOutcome {
  std::vector<ForeseenStart> starts;
  std::vector<ForeseenVictim> victims;
};

struct Preview {
  std::vector<TermChange> queue_changes;
  std::vector<TermChange> node_changes;
  ForeseenOutcome caused;   // Only with the change.
  ForeseenOutcome anyway;   // With it or without.
  ForeseenOutcome averted;  // Only without it.
  Duration horizon{};       // Less than was asked for, if that took too much work.
};

Preview preview_change(const SchedulerSnapshot& snapshot, const ProposedChange& change,
                       Duration horizon);

}  // namespace heddle
