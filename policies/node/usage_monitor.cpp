#include "policies/node/usage_monitor.h"

#include <algorithm>
#include <cstdlib>

#include "policies/node/container_limits.h"

namespace heddle {
namespace {

constexpr Duration kOverAllocatedSampleInterval = std::chrono::milliseconds(250);

}  // namespace

StopRequests UsageMonitor::observe(std::vector<ContainerSample> running, MemoryPressure machine,
                                   Time now) {
  has_opportunistic_ = std::ranges::any_of(running, &ContainerSample::is_opportunistic);
  StopRequests stops;
  for (ContainerSample& sample : running) {
    add_to_history(sample, now);
    if (sample.is_stopping || !settings_.kills_over_memory) continue;
    if (auto kill = check_memory_limit(*sample.container, sample.used.memory_mb)) {
      stops.emplace_back(sample.container->id, std::move(*kill));
      sample.is_stopping = true;
    }
  }
  const Evictor::Decision decision = evictor_.decide(std::move(running), machine.shortfall_mb, now);
  under_pressure_ = machine.high || decision.is_overloaded;
  stops.insert(stops.end(), decision.evictions.begin(), decision.evictions.end());
  return stops;
}

void UsageMonitor::add_to_history(ContainerSample& sample, Time now) {
  History& history =
      histories_.try_emplace(sample.container->id, History{sample.requested(), now}).first->second;
  if (!history.window.empty())
    sample.growth_mb = sample.used.memory_mb - history.latest().memory_mb;
  std::erase_if(history.window,
                [&](const auto& old) { return now - old.first > settings_.peak_window; });
  history.window.emplace_back(now, sample.used);
  history.peak = {};
  for (const auto& [at, used] : history.window) {
    history.peak.memory_mb = std::max(history.peak.memory_mb, used.memory_mb);
    history.peak.milli_vcores = std::max(history.peak.milli_vcores, used.milli_vcores);
  }
  history.young = now - history.since < settings_.youth;
}

Usage UsageMonitor::total() const {
  Usage total;
  for (const auto& [id, history] : histories_) {
    total.memory_mb += history.peak.memory_mb;
    total.milli_vcores += history.peak.milli_vcores;
  }
  return total;
}

bool UsageMonitor::is_steady() const {
  return !under_pressure_ && !evictor_.is_timing_cpu_excess() &&
         std::ranges::all_of(histories_, [](const auto& entry) {
           return !entry.second.young && entry.second.peak == entry.second.latest();
         });
}

Duration UsageMonitor::sample_interval() const {
  return has_opportunistic_ ? std::min(settings_.sample_interval, kOverAllocatedSampleInterval)
                            : settings_.sample_interval;
}

bool UsageMonitor::History::is_unreported() const {
  if (young) return false;
  return !reported || std::abs(peak.memory_mb - reported->memory_mb) > requested.memory_mb / 32 ||
         std::abs(peak.milli_vcores - reported->milli_vcores) > requested.milli_vcores / 16;
}

bool UsageMonitor::has_unreported_peaks() const {
  return std::ranges::any_of(histories_,
                             [](const auto& entry) { return entry.second.is_unreported(); });
}

std::vector<std::pair<ContainerId, Usage>> UsageMonitor::take_unreported_peaks() {
  std::vector<std::pair<ContainerId, Usage>> peaks;
  for (auto& [id, history] : histories_) {
    if (!history.is_unreported()) continue;
    history.reported = history.peak;
    peaks.emplace_back(id, history.peak);
  }
  return peaks;
}

void UsageMonitor::report_all_again() {
  for (auto& [id, history] : histories_) history.reported.reset();
}

}  // namespace heddle
