#include "actors/gateway/log_aggregation.h"

#include <numeric>

#include "actors/runtime/wire_values.h"
#include "messages/application_states.h"
#include "policies/config/keys/daemon_keys.h"

namespace heddle {
namespace {

constexpr size_t number_of(LogStatus status) { return static_cast<size_t>(status); }

// A rolling upload that works does not make up for one that failed.
bool replaces(LogStatus next, LogStatus last) {
  return next != LogStatus::not_started &&
         (next != LogStatus::running || last != LogStatus::running_with_failure);
}

}  // namespace

std::string_view yarn_name(LogStatus status) {
  constexpr std::array kNames{"DISABLED", "NOT_START",           "RUNNING", "SUCCEEDED", "FAILED",
                              "TIME_OUT", "RUNNING_WITH_FAILURE"};
  return kNames.at(number_of(status) - 1);
}

void LogReports::take(ApplicationId application, const std::string& node, LogStatus status) {
  const std::scoped_lock lock(mutex_);
  Nodes& nodes = applications_[application];
  const auto [entry, added] = nodes.statuses.try_emplace(node, status);
  if (!added && !replaces(status, entry->second)) return;
  if (!added) --nodes.counts.at(number_of(std::exchange(entry->second, status)));
  ++nodes.counts.at(number_of(status));
  if (added && ++entries_ > most_entries_) {
    entries_ -= applications_.begin()->second.statuses.size();
    applications_.erase(applications_.begin());
  }
}

LogReports::Counts LogReports::counts_of(ApplicationId application,
                                         const std::optional<std::string>& expected) const {
  const std::scoped_lock lock(mutex_);
  const auto found = applications_.find(application);
  const bool known = found != applications_.end();
  Counts counts = known ? found->second.counts : Counts{};
  if (expected && !(known && (expected->empty() || found->second.statuses.contains(*expected))))
    ++counts.at(number_of(LogStatus::not_started));
  return counts;
}

bool aggregates_logs(const Properties& site) { return site.get(keys::kLogAggregation); }

LogAggregation::LogAggregation(const ClusterSettings& settings, const Epoch& epoch,
                               const LogReports& reports)
    : reports_(reports), manager_started_micros_(static_cast<int64_t>(epoch.timestamp) * 1000) {
  const Properties& site = settings.configuration->site;
  enabled_ = aggregates_logs(site);
  timeout_ = site.get(keys::kLogAggregationTimeout);
}

LogStatus LogAggregation::status_of(wire::ApplicationSummary::Reader application,
                                    int64_t now_micros) const {
  if (!enabled_) return LogStatus::disabled;
  const bool ended = has_ended(application);
  // The master's node must report. For a job of tasks any node must, and the name is empty. The
  // reports about an application that ended under an earlier manager went to that one.
  const bool ran_here = application.getStartedAt() != 0 && !application.getUnmanaged() &&
                        (!ended || application.getFinishedAt() >= manager_started_micros_);
  std::optional<std::string> expected;
  if (ran_here) expected.emplace(view(application.getAttempt().getMasterNode()));
  const auto counts = reports_.counts_of(from_wire(application.getId()), expected);
  const auto count = [&counts](LogStatus status) { return counts.at(number_of(status)); };
  const size_t nodes = std::reduce(counts.begin(), counts.end());
  if (nodes == 0) return LogStatus::not_started;

  const bool all_done = count(LogStatus::succeeded) + count(LogStatus::failed) == nodes;
  if (ended && (all_done || Duration(now_micros - application.getFinishedAt()) > timeout_)) {
    if (count(LogStatus::failed) > 0) return LogStatus::failed;
    return all_done ? LogStatus::succeeded : LogStatus::timed_out;
  }
  if (count(LogStatus::not_started) == nodes) return LogStatus::not_started;
  return count(LogStatus::running_with_failure) > 0 ? LogStatus::running_with_failure
                                                    : LogStatus::running;
}

}  // namespace heddle
