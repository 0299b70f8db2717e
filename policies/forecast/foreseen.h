#pragma once

#include <functional>
#include <variant>

#include "policies/model/scheduling.h"

// A proposed change of configuration, and the types that describe its effects.
namespace heddle {

struct ProposedChange {
  std::shared_ptr<const QueuePlan> plan;
  // What becomes of a node; absent if it must leave. Null: nodes stay as they are.
  std::function<std::optional<NodeSpec>(const NodeSpec&)> node;
};

using SettingValue =
    std::variant<std::monostate, NamedResources, int64_t, double, std::string, bool>;

struct SettingChange {
  std::string subject;  // A queue's path, or a node's name.
  std::string label;
  std::string field;
  SettingValue from;
  SettingValue to;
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

}  // namespace heddle
