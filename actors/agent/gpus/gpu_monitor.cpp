#include "actors/agent/gpus/gpu_monitor.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "actors/agent/gpus/device_filter.h"
#include "actors/agent/gpus/gpu_report.h"
#include "actors/runtime/script_run.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr Duration kDiscoveryWithin = std::chrono::seconds(60);
constexpr size_t kMostGpuReportBytes = size_t{16} << 20;

}  // namespace

void GpuMonitor::start(bool has_cgroups) {
  is_known_ = !settings_.are_detected;
  if (is_known_) return;
  try {
    if (has_cgroups) const DeviceFilter trial({});
    confines_ = has_cgroups;
  } catch (const std::system_error& error) {
    offer_.set_notice(
        "gpu-filter",
        fmt::format("Containers can open one another's GPUs, as the agent {}; run it as root.",
                    error.what()));
  }
  thread_.emplace();
  discover_periodically();
}

void GpuMonitor::stop() {
  if (thread_) thread_->stop();
}

void GpuMonitor::discover_periodically() {
  thread_->post([this] {
    loop_.post([this, found = discover()] {
      take(found);
      loop_.after(settings_.interval, [this] { discover_periodically(); });
    });
  });
}

GpuMonitor::Discovery GpuMonitor::discover() const {
  const std::string& program = settings_.discovery_program;
  std::string output;
  try {
    const auto status = run_script({program, "-x", "-q"}, kDiscoveryWithin, thread_->stop_token(),
                                   [&](std::string_view piece) {
                                     if (output.size() < kMostGpuReportBytes) output += piece;
                                   });
    if (!status) return {.failure = program + " does not answer"};
  } catch (const std::system_error& error) {
    return {.failure = fmt::format("{} cannot be run: {}", program, error.code().message()),
            .has_program = false};
  }
  std::vector<Gpu> gpus = parse_gpu_report(output);
  if (gpus.empty())
    return {.failure = fmt::format("{} lists no GPU, and prints {}", program, in_quotes(output))};
  return {std::move(gpus)};
}

void GpuMonitor::take(Discovery discovery) {
  // As in YARN, a list needs no program.
  const bool trusts_list = !discovery.has_program && !settings_.allowed.empty();
  for (const auto& [minor, index] : settings_.allowed) gpus_[minor].minor = minor;
  for (auto& [minor, gpu] : gpus_)
    gpu = {minor, gpu.uuid, trusts_list ? "" : "its driver does not list it"};
  for (Gpu& gpu : discovery.gpus) {
    if (settings_.allowed.empty() || settings_.allowed.contains(gpu.minor))
      gpus_[gpu.minor] = std::move(gpu);
  }
  std::vector<Gpu> all;
  std::vector<uint32_t> sound;
  std::string faults;
  for (const auto& [minor, gpu] : gpus_) {
    all.push_back(gpu);
    if (gpu.fault.empty()) {
      sound.push_back(minor);
    } else {
      faults += fmt::format("GPU {} gets no work: {}. ", minor, gpu.fault);
    }
  }
  if (!discovery.failure.empty() && !trusts_list)
    faults = fmt::format("It offers no GPUs: {}.", discovery.failure);
  *metrics_.gpus.lockExclusive() = std::move(all);
  offer_.set_gpus(std::move(sound));
  offer_.set_notice("gpus", std::string(trimmed(faults)));
  is_known_ = true;
}

std::vector<std::string> GpuMonitor::names_of(const std::vector<uint32_t>& gpus) const {
  std::vector<std::string> names;
  for (const uint32_t minor : gpus) {
    const auto gpu = gpus_.find(minor);
    const auto listed = settings_.allowed.find(minor);
    if (gpu != gpus_.end() && !gpu->second.uuid.empty()) {
      names.push_back(gpu->second.uuid);
    } else if (confines_) {
      names.push_back(std::to_string(names.size()));  // CUDA counts only those that it can open.
    } else {
      names.push_back(std::to_string(listed != settings_.allowed.end() ? listed->second : minor));
    }
  }
  return names;
}

void GpuMonitor::confine(const std::string& cgroup, const std::vector<uint32_t>& gpus) const {
  if (confines_) DeviceFilter(gpus).attach_to(cgroup);
}

}  // namespace heddle
