#pragma once

#include <optional>

#include "actors/agent/health/disk_check.h"
#include "actors/agent/machine_metrics.h"
#include "actors/agent/machine_thread.h"
#include "actors/runtime/actor.h"

namespace heddle {

// Judges whether the node is fit for work, from its disks, the saving of its records, and its
// health scripts. Use it only on the thread of `loop`. Each check that may hang has a thread of its
// own.
class HealthMonitor {
 public:
  struct Listeners {
    std::function<void(Message health)> tell_agent;  // A wire::AgentHealth.
    std::function<void(LogLevel, const std::string&)> log;
    std::function<void(const std::filesystem::path& work_root)> disk_failed;
  };

  HealthMonitor(const HealthSettings& settings, const NodeFolders& folders, MachineMetrics& metrics,
                MachineThread& loop, Listeners listeners);

  // Call before the loop starts. Returns once the disks have had their first check.
  void start();
  // Call after the loop has stopped.
  void stop();

  // False while a script that must run before the node joins has yet to end.
  bool is_known() const;
  const UsableFolders& usable() const { return usable_; }
  const std::string& report() const { return report_; }
  void tell_agent() const;

  // Checks the disks soon. Call after a failure that a bad disk might explain.
  void suspect_disks();
  void note_save(const std::optional<std::string>& failure);

 private:
  void keep_checking_disks();
  void begin_disk_check();
  void take_disks(DiskFindings findings);
  void keep_running(size_t script, const std::stop_token& stop);
  void keep_telling();
  void conclude();

  const HealthSettings& settings_;
  const NodeFolders& folders_;
  MachineMetrics& metrics_;
  MachineThread& loop_;
  const Listeners listeners_;

  DiskFindings disks_ = unchecked_disks(folders_);
  UsableFolders usable_ = disks_.usable();
  uint64_t checks_begun_ = 0;
  bool is_checking_ = false;
  bool check_is_stuck_ = false;
  bool has_suspicion_ = false;
  std::optional<std::string> save_failure_;
  std::vector<std::optional<std::string>> script_findings_;  // None before the first run.
  std::string report_;
  Time reported_at_{};

  MachineThread disk_checks_;
  std::vector<std::jthread> script_runners_;
};

}  // namespace heddle
