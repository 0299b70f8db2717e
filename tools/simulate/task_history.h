#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "actors/agent/container_record.h"
#include "tools/simulate/trace.h"

namespace heddle {

struct WaitFigures {
  double mean_s = 0;
  double p50_s = 0;
  double p99_s = 0;
};

WaitFigures figures_of_waits(std::vector<Duration> waits);

struct TaskFigures {
  int64_t finished = 0;
  int64_t failed = 0;  // They used more memory than they asked for.
  int64_t preempted = 0;
  int64_t evicted = 0;
  double makespan_s = 0;
  WaitFigures wait;
  // Of the memory-seconds that containers held, the share in runs that were cut short.
  double work_lost = 0;
};

// What really ran, as the machines saw it. It checks that no container starts twice, and that a
// task runs again only after it was preempted or evicted, or its node was declared lost.
class TaskHistory {
 public:
  explicit TaskHistory(std::vector<std::string>& violations) : violations_(violations) {}

  // `origin` is the trace's time 0.
  void expect(ApplicationId id, const TraceApplication& application, Time origin);
  const TraceGroup& group_of(ApplicationId id, uint32_t task) const;
  void program_changed(const ContainerRecord& record);
  void generation_ended(uint64_t generation) { ended_generations_.insert(generation); }

  size_t running() const { return running_; }
  Time last_change() const { return last_change_; }
  // How many of its tasks have neither finished nor failed.
  size_t unfinished(ApplicationId id) const;
  TaskFigures figures() const;

 private:
  struct Task {
    const TraceGroup* group;
    ContainerId last_run;
    uint64_t node_generation = 0;
    bool may_run = true;
    bool finished = false;
    bool failed = false;
  };

  void started(const ContainerRecord& record, Task& task);
  void ended(const ContainerRecord& record, Task& task);

  std::vector<std::string>& violations_;
  Time origin_{};
  std::optional<Time> first_submission_;
  Time last_change_{};
  Time last_finish_{};
  absl::flat_hash_map<ApplicationId, std::vector<Task>> tasks_;
  absl::flat_hash_set<ContainerId> started_;
  absl::flat_hash_set<uint64_t> ended_generations_;
  size_t running_ = 0;
  std::vector<Duration> waits_;
  TaskFigures counts_;
  double work_ = 0;
  double lost_work_ = 0;
};

}  // namespace heddle
