#pragma once

#include "policies/forecast/foreseen.h"
#include "policies/scheduler/snapshot.h"

// What a change of configuration would do, found by running the engine twice on a snapshot: with
// the change and without. In both, no container ends by itself and nothing new is asked for.
namespace heddle {

struct Preview {
  std::vector<SettingChange> queue_changes;
  std::vector<SettingChange> node_changes;
  ForeseenOutcome caused;   // Only with the change.
  ForeseenOutcome anyway;   // With it or without.
  ForeseenOutcome averted;  // Only without it.
  Duration horizon{};       // Less than was asked for, if that took too much work.
};

Preview preview_change(const SchedulerSnapshot& snapshot, const ProposedChange& change,
                       Duration horizon);

}  // namespace heddle
