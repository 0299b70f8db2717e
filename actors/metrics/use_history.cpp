#include "actors/metrics/use_history.h"

#include <algorithm>

namespace heddle {
namespace {

int64_t tick_of(Time time) { return time.time_since_epoch() / UseHistory::kTick; }

}  // namespace

bool UseHistory::wants_sample(Time now) const {
  return samples_.empty() || samples_.back().last_tick < tick_of(now);
}

void UseHistory::add(Time now, Message use) {
  const int64_t tick = tick_of(now);
  const int64_t first_tick = samples_.empty() ? tick : samples_.back().last_tick + 1;
  samples_.push_back({first_tick, tick, std::move(use)});
  while (samples_.front().last_tick < tick - kSpan / kTick) samples_.pop_front();
}

const UseHistory::Sample& UseHistory::sample_at(int64_t tick) const {
  return *std::ranges::lower_bound(samples_, tick, {}, &Sample::last_tick);
}

void UseHistory::write(std::chrono::seconds span, wire::UseHistory::Builder out) const {
  const int64_t ticks = std::max<int64_t>(span / kTick, 1);
  const int64_t step = (ticks + kMostSteps - 1) / kMostSteps;
  out.setStepSeconds(step * kTick.count());
  if (samples_.empty()) return;
  // Steps fall on multiples of their length, so that a plot keeps its shape as it moves.
  const int64_t earliest =
      std::max(samples_.front().first_tick, samples_.back().last_tick - ticks + 1);
  const int64_t first = (earliest + step - 1) / step * step;
  const int64_t count = std::max<int64_t>(0, samples_.back().last_tick / step - first / step + 1);
  out.setFirstAt(to_micros(Time(first * kTick)));
  auto steps = out.initSamples(count);
  for (unsigned i = 0; i < steps.size(); ++i) {
    const int64_t tick = first + i * step;
    const Sample& sample = sample_at(tick);
    const auto use = sample.use.as<wire::ClusterUse>();
    const auto before = sample_at(tick - step).use.as<wire::ClusterUse>();
    steps.setWithCaveats(i, use);
    steps[i].setPreemptions(use.getPreemptions() - before.getPreemptions());
    steps[i].setEvictions(use.getEvictions() - before.getEvictions());
    if (tick == sample.last_tick) continue;
    // The backlog can change without a message to this actor, so between two samples use the lower.
    const auto earlier = sample_at(sample.first_tick - 1).use.as<wire::ClusterUse>();
    steps[i].setSchedulerBacklog(
        std::min(use.getSchedulerBacklog(), earlier.getSchedulerBacklog()));
  }
}

}  // namespace heddle
