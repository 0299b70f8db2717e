#pragma once

#include "actors/agent/container_record.h"
#include "actors/agent/containers/container_lifecycle.h"
#include "actors/agent/containers/hadoop_containers.h"
#include "actors/agent/gpus/gpu_monitor.h"
#include "actors/agent/health_monitor.h"
#include "actors/agent/isolation/accounts.h"
#include "actors/agent/isolation/cgroups.h"
#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/isolation/process_tree.h"
#include "actors/agent/isolation/supervisor_handle.h"
#include "actors/agent/isolation/supervisor_pool.h"
#include "actors/agent/machine_metrics.h"
#include "actors/agent/machine_settings.h"
#include "actors/agent/machine_thread.h"
#include "actors/agent/supervisor/run_files.h"
#include "actors/runtime/job_thread.h"
#include "messages/message.h"
#include "policies/model/ids.h"
#include "policies/model/time.h"
#include "policies/node/container_end.h"

namespace heddle {

// Starts, watches and stops the containers' programs, each under a supervisor. Use it only on the
// ContainerLifecycle's thread (`loop`). Slow work goes to other threads: unpacking and removing
// files to `file_jobs`, and finding accounts to `lookups`.
class Programs {
 public:
  struct Threads {
    MachineThread& loop;
    JobThread& file_jobs;
    JobThread& lookups;
  };

  struct Listeners {
    std::function<void(Message)> tell_agent;
    std::function<void(const std::string& sentence)> warn;
  };

  Programs(const MachineSettings& settings, const NodeFolders& folders, const Cgroups& cgroups,
           ContainerLifecycle& lifecycle, HealthMonitor& health, const GpuMonitor& gpus,
           Facilities facilities, MachineMetrics& metrics, Threads threads, Listeners listeners);

  // Takes over the previous agent's containers, and removes files that belong to none.
  void adopt(bool machine_restarted);

  void start(const ContainerRecord& record, Message launch, Message shipped_files);
  void stop(const ContainerRecord& record);
  void promote(const ContainerRecord& record);
  void signal(wire::Signal::Reader signal) const;
  // Removes the container's run folder and cgroup. Call it only once its outcome is saved.
  void release(const ContainerRecord& record);
  // Tells supervisors how far the sender of a request has read their logs.
  void tell_of_follower(wire::ReadLogs::Reader request) const;

  HadoopContainers& hadoop() { return hadoop_; }
  const HadoopContainers& hadoop() const { return hadoop_; }

  Message measure();  // A wire::MachineSample.
  std::set<ApplicationId> applications() const;

 private:
  struct Run {
    std::optional<SupervisorHandle> supervisor;  // None while its files are being prepared.
    pid_t supervisor_pid = 0;                    // Known once the program has started.
    bool promoted = false;
    bool warned_of_damage = false;
    std::string account_note;
    std::vector<std::filesystem::path> work_roots;  // Those that may hold its working folders.
    int orphan_rounds = 0;
    // CPU time is counted in coarse ticks, so the rate is measured over a span that may cover
    // several samples.
    std::chrono::steady_clock::time_point rate_since;
    std::optional<Duration> cpu_then;
    int64_t milli_vcores = 0;
  };

  const ContainerRecord& record_of(ContainerId id) const;
  void adopt_one(const ContainerRecord& record, bool machine_restarted);
  bool has_written_logs(const ContainerRecord& record) const;
  void start_as(ContainerId id, Account account, const Message& launch,
                const Message& shipped_files);
  void start_hadoop(const ContainerRecord& record, const Sandbox& sandbox,
                    wire::Launch::Reader launch);
  void report_progress_soon();
  void start_task(ContainerId id, const Sandbox& sandbox, const Message& launch);
  // `prepare` may throw std::runtime_error.
  void spawn(ContainerId id, const Sandbox& sandbox,
             const std::function<RunSpec(const ContainerRecord&)>& prepare);
  // Reads the supervisor's status, now and whenever it changes, until the container has ended.
  void follow(ContainerId id);
  void await_status(ContainerId id);
  // One round for all of `orphaned_`, since it reads every process of the machine.
  void kill_orphans();
  void drop_spares_later();
  ProgramEnd explained_end(const ContainerRecord& record, const RunStatus& status) const;
  void fail_launch(ContainerId id, const std::string& cause);
  void finish(ContainerId id, ProgramEnd end);
  void remove_later(std::vector<std::filesystem::path> paths);
  void restore_oom_score(const Run& run) const;
  Consumption consumption_of(const ContainerRecord& record, Run& run);

  const MachineSettings& settings_;
  const NodeFolders& folders_;
  const Cgroups& cgroups_;
  ContainerLifecycle& lifecycle_;
  HealthMonitor& health_;
  MachineThread& loop_;
  JobThread& file_jobs_;
  JobThread& lookups_;
  const GpuMonitor& gpus_;
  Images& images_;
  const Listeners listeners_;
  std::optional<BridgeAccount> bridge_account_;
  SupervisorPool supervisors_;
  bool will_drop_spares_ = false;
  bool will_report_progress_ = false;
  std::map<ContainerId, Run> runs_;
  std::set<ContainerId> orphaned_;  // Their supervisors died, and may have left processes.
  HadoopContainers hadoop_;
};

}  // namespace heddle
