#include "policies/forecast/preview.h"

#include "policies/forecast/forecast.h"
#include "policies/forecast/setting_changes.h"

namespace heddle {
namespace {

PlanInForce in_force(const QueuePlan& plan, const Forecast& forecast) {
  return {plan, forecast.scheduler().queues(), forecast.scheduler().partition_sizes()};
}

void sort_victims_into(Preview& preview, const Forecast& with, const Forecast& without) {
  const auto is_in = [&](const Forecast& forecast, ContainerId id) {
    const auto found = forecast.victims().find(id);
    return found != forecast.victims().end() && found->second.after <= preview.horizon;
  };
  for (const auto& [id, victim] : with.victims()) {
    if (!is_in(with, id)) continue;
    (is_in(without, id) ? preview.anyway : preview.caused).victims.push_back(victim);
  }
  for (const auto& [id, victim] : without.victims()) {
    if (is_in(without, id) && !is_in(with, id)) preview.averted.victims.push_back(victim);
  }
}

// New containers have no identity across two forecasts, so like ones are matched by count.
struct LikeStarts {
  std::vector<Duration> with;
  std::vector<Duration> without;
};
using StartKind = std::pair<ExecutionType, decltype(Resources::amounts)>;
using StartsByKind = std::map<StartKind, LikeStarts>;

void add_starts(ForeseenStart& start, const StartKind& kind, const std::vector<Duration>& times,
                size_t first, size_t end) {
  if (first == end) return;
  const auto count = static_cast<int64_t>(end - first);
  start.containers += count;
  if (kind.first == ExecutionType::opportunistic) start.opportunistic_containers += count;
  start.resources += Resources{kind.second} * count;
  start.after = std::min(start.after, times[first]);
}

void sort_starts_into(Preview& preview, const SchedulerSnapshot::Application& application,
                      const StartsByKind& kinds) {
  ForeseenStart caused{application.spec, application.holdings.empty()};
  ForeseenStart anyway = caused;
  ForeseenStart averted = caused;
  for (const auto& [kind, times] : kinds) {
    const size_t both = std::min(times.with.size(), times.without.size());
    add_starts(anyway, kind, times.with, 0, both);
    add_starts(caused, kind, times.with, both, times.with.size());
    add_starts(averted, kind, times.without, both, times.without.size());
  }
  if (caused.containers > 0) preview.caused.starts.push_back(caused);
  if (anyway.containers > 0) preview.anyway.starts.push_back(anyway);
  if (averted.containers > 0) preview.averted.starts.push_back(averted);
}

void sort_starts_into(Preview& preview, const SchedulerSnapshot& snapshot, const Forecast& with,
                      const Forecast& without) {
  std::map<ApplicationId, StartsByKind> starts;
  for (const Forecast* forecast : {&with, &without}) {
    for (const auto& [id, start] : forecast->starts()) {
      if (start.after > preview.horizon) break;
      LikeStarts& times = starts[start.application][{start.execution, start.size.amounts}];
      (forecast == &with ? times.with : times.without).push_back(start.after);
    }
  }
  for (const SchedulerSnapshot::Application& application : snapshot.applications) {
    const auto found = starts.find(application.spec.id);
    if (found != starts.end()) sort_starts_into(preview, application, found->second);
  }
}

}  // namespace

Preview preview_change(const SchedulerSnapshot& snapshot, const ProposedChange& change,
                       Duration horizon) {
  Forecast without(snapshot);
  Forecast with(snapshot);
  Preview preview{.node_changes = with.apply(change)};
  preview.queue_changes =
      changed_settings(in_force(*snapshot.plan, without), in_force(*change.plan, with));
  preview.horizon = without.run(with.run(horizon));
  sort_victims_into(preview, with, without);
  sort_starts_into(preview, snapshot, with, without);
  for (ForeseenOutcome* outcome : {&preview.caused, &preview.anyway, &preview.averted}) {
    std::ranges::sort(outcome->starts, {}, [](const ForeseenStart& start) {
      return std::pair(start.after, start.application.id);
    });
    std::ranges::stable_sort(outcome->victims, {}, &ForeseenVictim::after);
  }
  return preview;
}

}  // namespace heddle
