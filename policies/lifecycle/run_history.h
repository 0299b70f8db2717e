#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "policies/model/ids.h"
#include "policies/model/resources.h"
#include "policies/model/time.h"

namespace heddle {

// What an application's runs of one size and label have in common.
struct TracedKind {
  ApplicationId application;
  std::string user;
  std::string queue;
  Resources size;
  std::string label;
};

struct TracedRun {
  ContainerId id;
  Time asked;
  Time granted;
  Time ended = Time::max();
  uint32_t kind = 0;
  int32_t used_memory_mb = -1;
  int32_t used_milli_vcores = -1;
};

// The running containers and the most recently ended. Ids rise by one with each grant, so the runs
// lie in one array, where a run's id nearly always gives its position.
class RunHistory {
 public:
  RunHistory(size_t ended_kept, Time now) : ended_kept_(ended_kept), complete_since_(now) {}

  // Returns the value for TracedRun::kind, which is valid until trim().
  uint32_t add_kind(TracedKind kind);
  void begin(const TracedRun& run);
  void use(ContainerId id, int64_t memory_mb, int64_t milli_vcores);
  // It was preempted, evicted or lost. This may come before begin().
  void cut_short(ContainerId id);
  void end(ContainerId id, Time when);
  // Fetches the run into the cache, for an end() that follows soon.
  void prefetch(ContainerId id);
  // Drops the runs that ended first, once there are half as many again as are to be kept.
  void trim();

  // The running ones, newest first, and then the others, from the last to end.
  std::vector<const TracedRun*> newest_first();
  const TracedKind& kind_of(const TracedRun& run) const { return kinds_[run.kind]; }
  bool was_cut_short(ContainerId id) const { return cut_short_.contains(id); }
  // No run that ended after this has been dropped.
  Time complete_since() const { return complete_since_; }

 private:
  void sort();
  TracedRun* guess(ContainerId id);
  TracedRun* find_running(ContainerId id);
  void drop_unused_kinds();

  size_t ended_kept_;
  Time complete_since_;
  std::deque<TracedRun> runs_;
  size_t sorted_ = 0;  // After a restart, nodes report older runs in any order.
  size_t ended_ = 0;
  size_t trim_at_ = ended_kept_ * 3 / 2;
  std::deque<TracedKind> kinds_;
  std::set<ContainerId> cut_short_;
};

}  // namespace heddle
