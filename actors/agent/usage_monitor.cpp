#include "actors/agent/usage_monitor.h"

#include <fmt/core.h>

#include <algorithm>

#include "policies/model/exit_status.h"
#include "policies/node/eviction.h"

namespace heddle {
namespace {

constexpr Duration kOverAllocatedInterval = std::chrono::milliseconds(250);

int64_t fraction_of(int64_t amount, double fraction) {
  return static_cast<int64_t>(static_cast<double>(amount) * fraction);
}

double share_of(int64_t amount, int64_t whole) {
  return static_cast<double>(amount) / static_cast<double>(std::max<int64_t>(whole, 1));
}

}  // namespace

UsageMonitor::UsageMonitor(const AgentSettings& settings)
    : settings_(settings.usage),
      capacity_{amount_of(settings.capacity, kMemoryName),
                amount_of(settings.capacity, kVcoresName) * 1000} {}

StopRequests UsageMonitor::observe(wire::MachineSample::Reader sample,
                                   const ContainerRecords& containers, Time now) {
  std::vector<Live> live;
  int64_t leaving_mb = 0;
  has_opportunistic_ = false;
  for (const auto usage : sample.getContainers()) {
    const auto found = containers.find({usage.getContainer()});
    if (found == containers.end() || !found->second.running()) continue;
    const ContainerRecord& record = found->second;
    const Watched& watched = add_sample(record, {usage.getMemoryMb(), usage.getMilliVcores()}, now);
    has_opportunistic_ |= record.opportunistic;
    if (record.stop_request) {
      leaving_mb += usage.getMemoryMb();
    } else {
      live.push_back({&record, &watched});
    }
  }
  under_pressure_ = sample.getUnderPressure();

  StopRequests stops;
  if (settings_.kills_over_memory) kill_over_memory(live, stops);
  for (const auto& [id, stop_request] : stops) leaving_mb += watched_.at(id).latest().memory_mb;
  evict_for_memory(live, sample.getShortfallMb() - leaving_mb, now, stops);
  evict_for_cpu(live, now, stops);
  return stops;
}

const UsageMonitor::Watched& UsageMonitor::add_sample(const ContainerRecord& record, Usage usage,
                                                      Time now) {
  Watched& watched =
      watched_.try_emplace(record.id, Watched{{record.memory_mb, record.vcores * 1000}, now})
          .first->second;
  watched.growth_mb = watched.window.empty() ? 0 : usage.memory_mb - watched.latest().memory_mb;
  std::erase_if(watched.window,
                [&](const auto& old) { return now - old.first > settings_.peak_window; });
  watched.window.emplace_back(now, usage);
  watched.peak = {};
  for (const auto& [at, seen] : watched.window) {
    watched.peak.memory_mb = std::max(watched.peak.memory_mb, seen.memory_mb);
    watched.peak.milli_vcores = std::max(watched.peak.milli_vcores, seen.milli_vcores);
  }
  watched.young = now - watched.since < settings_.youth;
  return watched;
}

void UsageMonitor::kill_over_memory(std::vector<Live>& live, StopRequests& stops) const {
  std::erase_if(live, [&](const Live& container) {
    const int64_t used_mb = container.watched->latest().memory_mb;
    if (used_mb <= container.record->memory_mb) return false;
    stops.emplace_back(container.record->id,
                       StopRequest{.exit_status = exit_status::kOverMemory,
                                   .diagnostics = fmt::format(
                                       "Killed for using {} MiB of memory, over its limit of "
                                       "{} MiB. Ask for more memory-mb.",
                                       used_mb, container.record->memory_mb),
                                   .at_once = true});
    return true;
  });
}

void UsageMonitor::evict_for_memory(std::vector<Live>& live, int64_t shortfall_mb, Time now,
                                    StopRequests& stops) {
  int64_t used_mb = 0;
  int64_t coming_mb = 0;  // How much guaranteed containers will grow by the next sample.
  for (const auto& [record, watched] : live) {
    used_mb += watched->latest().memory_mb;
    if (record->opportunistic) continue;
    const int64_t unused_mb = record->memory_mb - watched->latest().memory_mb;
    coming_mb += std::max<int64_t>(0, std::min(watched->growth_mb, unused_mb));
  }
  const int64_t limit_mb = fraction_of(capacity_.memory_mb, settings_.memory_eviction_threshold);
  const int64_t excess_mb = used_mb + coming_mb - limit_mb;
  if (std::max(excess_mb, shortfall_mb) <= 0 || !has_opportunistic_) return;
  under_pressure_ = true;

  const std::string growth =
      coming_mb > 0 ? fmt::format(" and guaranteed ones were growing by {} MiB", coming_mb) : "";
  const std::string cause =
      excess_mb >= shortfall_mb
          ? fmt::format(
                "the node's containers used {} MiB of memory{}, past the {} MiB allowed "
                "of its {} MiB",
                used_mb, growth, limit_mb, capacity_.memory_mb)
          : fmt::format("the node's machine was {} MiB short of memory", shortfall_mb);
  evict(live, &Usage::memory_mb, std::max(excess_mb, shortfall_mb), cause, now, stops);
}

void UsageMonitor::evict_for_cpu(std::vector<Live>& live, Time now, StopRequests& stops) {
  int64_t guaranteed = 0;
  int64_t opportunistic = 0;
  for (const auto& [record, watched] : live) {
    const int64_t used = watched->latest().milli_vcores;
    if (record->opportunistic) {
      opportunistic += used;
    } else {
      // Use beyond a guaranteed container's request is no reason to evict others.
      guaranteed += std::min(used, watched->request.milli_vcores);
    }
  }
  const int64_t limit = fraction_of(capacity_.milli_vcores, settings_.cpu_eviction_threshold);
  const int64_t used = guaranteed + opportunistic;
  if (used <= limit || opportunistic == 0) return cpu_excess_since_.reset();
  if (!cpu_excess_since_) cpu_excess_since_ = now;
  const Duration lasted = now - *cpu_excess_since_;
  if (lasted < settings_.sample_interval * settings_.cpu_excess_intervals) return;

  cpu_excess_since_.reset();
  under_pressure_ = true;
  evict(live, &Usage::milli_vcores, used - limit,
        fmt::format("the node's containers used {:.2f} vcores for {:.0f} s, past the {:.2f} "
                    "allowed of its {}",
                    share_of(used, 1000), to_seconds(lasted), share_of(limit, 1000),
                    capacity_.milli_vcores / 1000),
        now, stops);
}

void UsageMonitor::evict(std::vector<Live>& live, int64_t Usage::* resource, int64_t needed,
                         const std::string& cause, Time now, StopRequests& stops) const {
  std::vector<EvictionCandidate> candidates;
  for (const auto& [record, watched] : live) {
    if (!record->opportunistic) continue;
    const double size = std::max(share_of(watched->request.memory_mb, capacity_.memory_mb),
                                 share_of(watched->request.milli_vcores, capacity_.milli_vcores));
    candidates.push_back(
        {record->id, size * to_seconds(now - record->started_at), watched->latest().*resource});
  }
  for (const ContainerId id : choose_evictions(std::move(candidates), needed)) {
    const Usage& used = watched_.at(id).latest();
    stops.emplace_back(
        id, StopRequest{.exit_status = exit_status::kEvicted,
                        .diagnostics =
                            fmt::format("Evicted because {}. This opportunistic container "
                                        "used {} MiB and {:.2f} vcores.",
                                        cause, used.memory_mb, share_of(used.milli_vcores, 1000)),
                        .evicted = true,
                        .at_once = true});
    std::erase_if(live, [&](const Live& container) { return container.record->id == id; });
  }
}

Usage UsageMonitor::total() const {
  Usage total;
  for (const auto& [id, watched] : watched_) {
    total.memory_mb += watched.peak.memory_mb;
    total.milli_vcores += watched.peak.milli_vcores;
  }
  return total;
}

bool UsageMonitor::settled() const {
  return !under_pressure_ && !cpu_excess_since_ &&
         std::all_of(watched_.begin(), watched_.end(), [](const auto& entry) {
           return !entry.second.young && entry.second.peak == entry.second.latest();
         });
}

Duration UsageMonitor::sample_interval() const {
  return has_opportunistic_ ? std::min(settings_.sample_interval, kOverAllocatedInterval)
                            : settings_.sample_interval;
}

bool UsageMonitor::Watched::is_news() const {
  if (young) return false;
  return !told || std::abs(peak.memory_mb - told->memory_mb) > request.memory_mb / 32 ||
         std::abs(peak.milli_vcores - told->milli_vcores) > request.milli_vcores / 16;
}

bool UsageMonitor::has_news() const {
  return std::any_of(watched_.begin(), watched_.end(),
                     [](const auto& entry) { return entry.second.is_news(); });
}

std::vector<std::pair<ContainerId, Usage>> UsageMonitor::take_news() {
  std::vector<std::pair<ContainerId, Usage>> news;
  for (auto& [id, watched] : watched_) {
    if (!watched.is_news()) continue;
    watched.told = watched.peak;
    news.emplace_back(id, watched.peak);
  }
  return news;
}

void UsageMonitor::make_all_news() {
  for (auto& [id, watched] : watched_) watched.told.reset();
}

}  // namespace heddle
