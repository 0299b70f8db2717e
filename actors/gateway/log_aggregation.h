#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <map>
#include <mutex>

#include "actors/manager/cluster_settings.h"
#include "actors/manager/epoch.h"
#include "messages/hadoop/log_status.h"
#include "messages/public/client.capnp.h"

namespace heddle {

// "NOT_START"
std::string_view yarn_name(LogStatus status);

// What nodes have said about aggregating each application's logs. As in YARN, it is
// not stored. Any I/O thread may call it.
class LogReports {
 public:
  // How many nodes have each status, indexed by its number.
  using Counts = std::array<size_t, 8>;

  // Past this many pairs of an application and a node, the oldest applications are forgotten.
  explicit LogReports(size_t most_entries = 500'000) : most_entries_(most_entries) {}

  // Records a node's report. `not_started` says only that the application has run there, and never
  // replaces another status.
  void take(ApplicationId application, const std::string& node, LogStatus status);
  // `expected` is a node that counts as `not_started` if it has not reported, or empty for any.
  Counts counts_of(ApplicationId application, const std::optional<std::string>& expected) const;

 private:
  struct Nodes {
    absl::flat_hash_map<std::string, LogStatus> statuses;
    Counts counts{};
  };

  const size_t most_entries_;
  mutable std::mutex mutex_;
  std::map<ApplicationId, Nodes> applications_;
  size_t entries_ = 0;
};

bool aggregates_logs(const Properties& site);

// Combines the nodes' reports into an application's status, under the settings at its construction.
class LogAggregation {
 public:
  LogAggregation(const ClusterSettings& settings, const Epoch& epoch, const LogReports& reports);
  LogStatus status_of(wire::ApplicationSummary::Reader application, int64_t now_micros) const;

 private:
  const LogReports& reports_;
  const int64_t manager_started_micros_;
  bool enabled_;
  Duration timeout_;
};

}  // namespace heddle
