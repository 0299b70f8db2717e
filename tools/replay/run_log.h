#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>

#include "actors/agent/container_record.h"
#include "tools/replay/task_history.h"

namespace heddle {

// One run of a task. Its times count from the trace's time 0.
struct LoggedRun {
  const TraceGroup* group = nullptr;
  Duration asked{};  // For a rerun, when the previous run was cut short.
  Duration started{};
  Duration ended{};
  int64_t memory_mb = 0;  // As granted.
  int64_t vcores = 0;
  int32_t exit_status = 0;
  bool first = false;
  // Whether this run counts as the task's finish. A lost node may complete a task that is also
  // rerun.
  bool finishes = false;
};

struct QueueOutcome {
  int64_t finished = 0;
  int64_t preempted = 0;
  WaitFigures wait;
};

// What ran when in a replay, by the leaf that took each application.
class RunLog {
 public:
  using ByQueue = std::map<std::string, std::vector<LoggedRun>>;
  using OnProgress = std::function<void(size_t tasks_done, Duration trace_time)>;

  explicit RunLog(OnProgress on_progress) : on_progress_(std::move(on_progress)) {}

  // Takes a wire::StoreRequest, to learn each application's leaf.
  void watch_store(const Message& request);
  void program_changed(const ContainerRecord& record, const TraceGroup& group, Time origin);

  // Once the replay is over.
  ByQueue take_runs() { return std::move(runs_); }

 private:
  struct Task {
    Duration asked{};
    bool done = false;
  };

  OnProgress on_progress_;
  ByQueue runs_;
  absl::flat_hash_map<ApplicationId, std::vector<LoggedRun>*> queue_of_;
  absl::flat_hash_map<std::pair<ApplicationId, uint32_t>, Task> tasks_;
  size_t tasks_done_ = 0;
};

QueueOutcome outcome_of(const std::vector<LoggedRun>& runs);

}  // namespace heddle
