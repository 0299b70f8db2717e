#pragma once

#include "actors/simulation/chaos.h"

namespace heddle {

// What a world went through, to show that the worlds are not tame.
struct WorldFigures {
  static constexpr std::array kHappenings{"programs",
                                          "preemptions",
                                          "evictions",
                                          "task failures",
                                          "lost nodes",
                                          "later attempts",
                                          "reloads",
                                          "drains",
                                          "kills",
                                          "moves",
                                          "grants beside unreported containers",
                                          "worlds with live work at the check"};
  enum Happening {
    kPrograms,
    kPreemptions,
    kEvictions,
    kTaskFailures,
    kLostNodes,
    kLaterAttempts,
    kReloads,
    kDrains,
    kKills,
    kMoves,
    kGrantsBesideUnreported,
    kLiveAtTheCheck,
  };

  Chaos::Counts faults{};
  std::array<int64_t, kHappenings.size()> happenings{};
  uint64_t digest = 0;  // Of when each program started and ended.
};

struct WorldResult {
  std::vector<std::string> violations;
  WorldFigures figures;
};

enum class Telling { nothing, log, messages };

// Runs the seed's random queues, nodes, jobs, masters, reloads and drains through its faults, and
// checks every invariant.
WorldResult run_chaos_world(uint64_t seed, Telling telling);

}  // namespace heddle
