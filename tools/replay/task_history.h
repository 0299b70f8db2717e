#pragma once

#include <absl/container/flat_hash_map.h>

#include "actors/agent/container_record.h"
#include "actors/simulation/workload.h"

namespace heddle {

struct WaitFigures {
  double mean_s = 0;
  double p50_s = 0;
  double p99_s = 0;
};

WaitFigures figures_of_waits(std::vector<Duration> waits);

struct TaskFigures {
  int64_t finished = 0;
  int64_t failed = 0;  // Killed for using more memory than they asked for.
  int64_t preempted = 0;
  int64_t evicted = 0;
  double makespan_s = 0;
  WaitFigures wait;
  // Of the memory-seconds that containers held, the share in runs that were cut short.
  double work_lost = 0;
};

// What really ran, as the machines saw it.
class TaskHistory {
 public:
  // `origin` is the trace's time 0.
  void expect(ApplicationId id, const TraceApplication& application, Time origin);
  const TraceGroup& group_of(ApplicationId id, uint32_t task) const;
  void program_changed(const ContainerRecord& record);

  size_t running() const { return running_; }
  Time last_change() const { return last_change_; }
  // How many of its tasks have neither finished nor failed.
  size_t unfinished(ApplicationId id) const;
  TaskFigures figures() const;

 private:
  struct Task {
    const TraceGroup* group;
    bool started = false;
    bool finished = false;
    bool failed = false;
  };

  void started(const ContainerRecord& record, Task& task);
  void ended(const ContainerRecord& record, Task& task);

  Time origin_{};
  std::optional<Time> first_submission_;
  Time last_change_{};
  Time last_finish_{};
  absl::flat_hash_map<ApplicationId, std::vector<Task>> tasks_;
  size_t running_ = 0;
  std::vector<Duration> waits_;
  TaskFigures counts_;
  double work_ = 0;
  double lost_work_ = 0;
};

}  // namespace heddle
