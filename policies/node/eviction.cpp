#include "policies/node/eviction.h"

#include <fmt/core.h>

#include <algorithm>

#include "policies/model/exit_status.h"
#include "policies/node/container_end.h"

namespace heddle {
namespace {

int64_t eviction_limit(int64_t capacity, double threshold) {
  return static_cast<int64_t>(static_cast<double>(capacity) * threshold);
}

double share_of_node(int64_t amount, int64_t capacity) {
  return static_cast<double>(amount) / static_cast<double>(std::max<int64_t>(capacity, 1));
}

double in_vcores(int64_t milli_vcores) { return static_cast<double>(milli_vcores) / 1000; }

}  // namespace

std::vector<ContainerId> choose_evictions(std::vector<EvictionCandidate> candidates,
                                          int64_t needed) {
  std::erase_if(candidates, [](const auto& candidate) { return candidate.frees <= 0; });
  std::sort(candidates.begin(), candidates.end(), [](const auto& left, const auto& right) {
    return left.work_lost != right.work_lost ? left.work_lost < right.work_lost
                                             : left.id > right.id;
  });
  size_t taken = 0;
  int64_t freed = 0;
  while (taken < candidates.size() && freed < needed) freed += candidates[taken++].frees;

  // The last one taken may free enough to spare some before it. Those with most to lose are spared
  // first.
  std::vector<ContainerId> victims;
  while (taken-- > 0) {
    if (freed - candidates[taken].frees >= needed) {
      freed -= candidates[taken].frees;
    } else {
      victims.push_back(candidates[taken].id);
    }
  }
  std::reverse(victims.begin(), victims.end());
  return victims;
}

Evictor::Decision Evictor::decide(std::vector<ContainerSample> running, int64_t shortfall_mb,
                                  Time now) {
  const bool has_opportunistic = std::ranges::any_of(running, &ContainerSample::is_opportunistic);
  for (const ContainerSample& sample : running) {
    if (sample.is_stopping) shortfall_mb -= sample.used.memory_mb;
  }
  std::erase_if(running, [](const ContainerSample& sample) { return sample.is_stopping; });

  Decision decision;
  if (has_opportunistic) {
    if (const auto excess = memory_excess(running, shortfall_mb))
      evict(*excess, running, now, decision);
  }
  if (const auto excess = lasting_cpu_excess(running, now)) evict(*excess, running, now, decision);
  return decision;
}

std::optional<Evictor::Excess> Evictor::memory_excess(const std::vector<ContainerSample>& running,
                                                      int64_t shortfall_mb) const {
  int64_t used_mb = 0;
  int64_t coming_mb = 0;  // How much guaranteed containers will grow by the next sample.
  for (const ContainerSample& sample : running) {
    used_mb += sample.used.memory_mb;
    if (sample.is_opportunistic()) continue;
    const int64_t unused_mb = sample.requested().memory_mb - sample.used.memory_mb;
    coming_mb += std::max<int64_t>(0, std::min(sample.growth_mb, unused_mb));
  }
  const int64_t limit_mb = eviction_limit(capacity_.memory_mb, settings_.memory_eviction_threshold);
  const int64_t excess_mb = used_mb + coming_mb - limit_mb;
  if (std::max(excess_mb, shortfall_mb) <= 0) return std::nullopt;
  if (shortfall_mb > excess_mb) {
    return Excess{&Usage::memory_mb, shortfall_mb,
                  fmt::format("the node's machine was {} MiB short of memory", shortfall_mb)};
  }
  const std::string growth =
      coming_mb > 0 ? fmt::format(" and guaranteed ones were growing by {} MiB", coming_mb) : "";
  return Excess{
      &Usage::memory_mb, excess_mb,
      fmt::format("the node's containers used {} MiB of memory{}, past the {} MiB allowed "
                  "of its {} MiB",
                  used_mb, growth, limit_mb, capacity_.memory_mb)};
}

std::optional<Evictor::Excess> Evictor::lasting_cpu_excess(
    const std::vector<ContainerSample>& running, Time now) {
  int64_t guaranteed = 0;
  int64_t opportunistic = 0;
  for (const ContainerSample& sample : running) {
    if (sample.is_opportunistic()) {
      opportunistic += sample.used.milli_vcores;
    } else {
      // Use beyond a guaranteed container's request is no reason to evict others.
      guaranteed += std::min(sample.used.milli_vcores, sample.requested().milli_vcores);
    }
  }
  const int64_t limit = eviction_limit(capacity_.milli_vcores, settings_.cpu_eviction_threshold);
  const int64_t used = guaranteed + opportunistic;
  if (used <= limit || opportunistic == 0) {
    cpu_excess_since_.reset();
    return std::nullopt;
  }
  if (!cpu_excess_since_) cpu_excess_since_ = now;
  const Duration lasted = now - *cpu_excess_since_;
  if (lasted < settings_.sample_interval * settings_.cpu_excess_intervals) return std::nullopt;

  cpu_excess_since_.reset();
  return Excess{
      &Usage::milli_vcores, used - limit,
      fmt::format("the node's containers used {:.2f} vcores for {:.0f} s, past the {:.2f} "
                  "allowed of its {}",
                  in_vcores(used), to_seconds(lasted), in_vcores(limit),
                  capacity_.milli_vcores / 1000)};
}

void Evictor::evict(const Excess& excess, std::vector<ContainerSample>& running, Time now,
                    Decision& decision) const {
  decision.is_overloaded = true;
  std::vector<EvictionCandidate> candidates;
  for (const ContainerSample& sample : running) {
    if (!sample.is_opportunistic()) continue;
    const double dominant_share =
        std::max(share_of_node(sample.requested().memory_mb, capacity_.memory_mb),
                 share_of_node(sample.requested().milli_vcores, capacity_.milli_vcores));
    candidates.push_back({.id = sample.container->id,
                          .work_lost = dominant_share * to_seconds(now - sample.started_at),
                          .frees = sample.used.*excess.resource});
  }
  for (const ContainerId id : choose_evictions(std::move(candidates), excess.amount)) {
    const auto victim =
        std::ranges::find(running, id, [](const auto& sample) { return sample.container->id; });
    decision.evictions.emplace_back(
        id,
        StopRequest{.exit_status = exit_status::kEvicted,
                    .diagnostics = fmt::format("Evicted because {}. This opportunistic container "
                                               "used {} MiB and {:.2f} vcores.",
                                               excess.cause, victim->used.memory_mb,
                                               in_vcores(victim->used.milli_vcores)),
                    .evicted = true,
                    .at_once = true});
    running.erase(victim);
  }
}

}  // namespace heddle
