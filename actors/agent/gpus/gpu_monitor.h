#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/agent/machine_metrics.h"
#include "actors/agent/machine_offer.h"
#include "actors/agent/machine_settings.h"
#include "actors/agent/machine_thread.h"
#include "actors/runtime/job_thread.h"

namespace heddle {

// Finds the machine's GPUs, watches them, and offers those that are sound. A GPU's number is its
// device's minor number. Use it only on the thread of `loop`.
class GpuMonitor {
 public:
  GpuMonitor(const GpuSettings& settings, MachineOffer& offer, MachineMetrics& metrics,
             MachineThread& loop)
      : settings_(settings), offer_(offer), metrics_(metrics), loop_(loop) {}

  void start(bool has_cgroups);
  // Call it from outside the loop, once that has stopped.
  void stop();
  bool is_known() const { return is_known_; }

  // For CUDA_VISIBLE_DEVICES.
  std::vector<std::string> names_of(const std::vector<uint32_t>& gpus) const;
  // Keeps all other GPUs from the cgroup, where the agent can. Throws std::system_error.
  void confine(const std::string& cgroup, const std::vector<uint32_t>& gpus) const;

 private:
  struct Discovery {
    std::vector<Gpu> gpus;
    std::string failure;
    bool has_program = true;
  };

  void discover_periodically();
  Discovery discover() const;  // Blocks.
  void take(Discovery discovery);

  const GpuSettings& settings_;
  MachineOffer& offer_;
  MachineMetrics& metrics_;
  MachineThread& loop_;
  std::map<uint32_t, Gpu> gpus_;  // All that were ever seen or listed.
  bool is_known_ = false;
  bool confines_ = false;
  std::optional<JobThread> thread_;
};

}  // namespace heddle
