#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/machine_metrics.h"
#include "actors/agent/machine_settings.h"
#include "actors/agent/machine_thread.h"
#include "actors/runtime/actor.h"
#include "actors/runtime/job_thread.h"
#include "messages/message.h"
#include "policies/model/time.h"
#include "policies/node/health.h"

namespace heddle {

// Runs the disk checks and the health scripts, and sends the agent the report that follows from
// them. Use it only on the thread of `loop`. Each check that may hang has a thread of its own.
class HealthMonitor {
 public:
  struct Listeners {
    std::function<void(Message health)> tell_agent;  // A wire::AgentHealth.
    std::function<void(LogLevel, const std::string&)> log;
    std::function<void(const std::filesystem::path& work_root)> disk_failed;
  };

  HealthMonitor(const HealthSettings& settings, const NodeFolders& folders, MachineMetrics& metrics,
                MachineThread& loop, Listeners listeners);

  // Returns once the disks have had their first check.
  void start();
  // Call it from outside the loop, once that has stopped.
  void stop();

  // False while a script that must run before the node joins has yet to end.
  bool is_known() const;
  const UsableFolders& usable() const { return usable_; }
  const std::string& report() const { return report_; }
  void tell_agent() const;

  // Call after a failure that a bad disk might explain.
  void check_disks_soon();
  void note_save(const std::optional<std::string>& failure);

 private:
  void check_disks_periodically();
  void begin_disk_check();
  void take_disks(DiskStatus disks);
  void run_script_periodically(size_t script, JobThread& thread);
  void tell_agent_periodically();
  void update_report();

  const HealthSettings& settings_;
  const NodeFolders& folders_;
  MachineMetrics& metrics_;
  MachineThread& loop_;
  const Listeners listeners_;

  HealthChecks checks_;
  UsableFolders usable_;
  uint64_t checks_begun_ = 0;
  bool is_checking_ = false;
  bool has_early_check_ = false;
  std::string report_;
  Time reported_at_{};

  JobThread disk_thread_;
  std::deque<JobThread> script_threads_;
};

}  // namespace heddle
