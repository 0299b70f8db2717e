#pragma once

#include <absl/container/inlined_vector.h>

#include <bit>
#include <cstdint>
#include <span>

#include "policies/scheduler/structures/shapes.h"

namespace heddle::engine {

// Lower goes first. No two siblings have the same `sequence`.
struct Rank {
  int64_t tier = 0;
  double use = 0;  // Never negative, so that it can be compared as an integer.
  int64_t tie_break = 0;
  uint64_t sequence = 0;

  bool operator==(const Rank&) const = default;
  // Ties in `use` are common and unpredictable, so this avoids branching on them: each later
  // field's verdict is added to the comparison of the field before.
  bool operator<(const Rank& other) const {
    if (tier != other.tier) return tier < other.tier;
    const bool wins_tie = tie_break < other.tie_break + int64_t{sequence < other.sequence};
    return std::bit_cast<int64_t>(use) < std::bit_cast<int64_t>(other.use) + int64_t{wins_tie};
  }
};

// Something that takes turns with its siblings: a queue, a user, an application or an ask.
class Contender {
 public:
  // The shapes that it would take now. If there are none, it is in no ranking.
  ShapeSet wanted() const { return wanted_; }

 private:
  friend class Ranking;

  // These belong to the ranking, whoever owns the contender.
  mutable Rank rank_;
  mutable ShapeSet wanted_ = 0;
  mutable int32_t odd_memory_ = 0;  // The least among the odd sizes that it wants, or less.
};

// Contenders in order of rank, stored as short sorted runs; most rankings have only one run.
// Entries hold copies of the ranks, so that reordering does not touch other contenders' memory. A
// search skips a whole run that wants none of its shapes.
class Ranking {
 public:
  struct Entry {
    Rank rank;
    ShapeSet wanted = 0;
    const Contender* contender = nullptr;
  };

  // Adds or moves the contender, or removes it if `wanted` is 0. `odd_memory` is the least memory
  // among the odd sizes that it wants.
  void set(const Contender& contender, const Rank& rank, ShapeSet wanted, int64_t odd_memory = 0);

  ShapeSet wanted() const { return wanted_; }
  // The least memory among the odd sizes that are wanted.
  int64_t odd_memory() const;
  // The entries of the first run.
  std::span<const Entry> head() const { return runs_.front().entries; }
  [[gnu::always_inline]] void prefetch_head() const {
    for (const Entry& entry : head()) __builtin_prefetch(&entry.contender);
  }

  // The first that wants something that fits, and that `accept` takes. Null if there is none.
  template <class Accept>
  const Entry* find(const Fit fit, Accept accept) const {
    if ((wanted_ & fit.shapes) == 0) return nullptr;
    for (const Run& run : runs_) {
      if (!fit.takes_any(run.wanted, [&] { return run.odd_memory; })) continue;
      for (const Entry& entry : run.entries) {
        if (fit.takes_any(entry.wanted, [&] { return entry.contender->odd_memory_; }) &&
            accept(entry)) {
          return &entry;
        }
      }
    }
    return nullptr;
  }
  const Entry* first(const Fit fit) const {
    return find(fit, [](const Entry&) { return true; });
  }

 private:
  static constexpr size_t kLongestRun = 64;

  struct Run {
    ShapeSet wanted = 0;
    int32_t odd_memory = INT32_MAX;
    absl::InlinedVector<Entry, 1> entries;

    void count(const Entry& entry);
    void recount();
  };

  Run& run_for(const Rank& rank);
  // Out of line, which keeps the common case short: a move within a run.
  [[gnu::noinline]] void insert(Entry entry);
  [[gnu::noinline]] void erase(Run& run, const Entry& entry);
  void split(Run& run);
  // Moves the entries of the next run into this one, if they are few enough.
  bool absorb_next(Run& run);
  // Recomputes the unions of wanted shapes, after a change to the run's entries.
  [[gnu::noinline]] void recount(Run& run);

  ShapeSet wanted_ = 0;
  // There is always a run, and a run is empty only if it is the only one.
  absl::InlinedVector<Run, 1> runs_ = absl::InlinedVector<Run, 1>(1);
};

}  // namespace heddle::engine
