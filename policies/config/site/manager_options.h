#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policies/config/files/properties.h"
#include "policies/model/fraction.h"
#include "policies/model/time.h"

namespace heddle {

// Read at start-up only.
struct ManagerOptions {
  Duration heartbeat = std::chrono::seconds(1);  // 0 in a simulation without faults.
  Duration node_expiry = std::chrono::minutes(10);
  // How long a restarted manager waits for known agents, and for known stock nodes, to report. Each
  // must be longer than that kind of node sleeps between attempts to reconnect.
  Duration recovery_wait = std::chrono::seconds(30);
  Duration stock_recovery_wait = std::chrono::seconds(60);
  size_t most_completed_applications = 1000;
  size_t most_tasks = 100'000;  // Per job, so that a report of all its tasks fits in a frame.
  bool faults_enabled = false;
  Duration audit_interval =
      std::chrono::seconds(10);  // 0 in a simulation, which audits for itself.

  // Whether a waiting application's diagnostics say why. Off in trace replays, where nobody reads
  // them.
  bool explains_waits = true;

  std::vector<std::string> opportunistic_types = {"SPARK"};
  bool masters_avoid_failed_nodes = true;
  // A master stops avoiding failed nodes once they reach this share of all nodes. Absent: no limit.
  std::optional<Fraction> most_nodes_avoided_by_masters;
  size_t most_diagnostics_characters = size_t{64} << 10;
  uint32_t default_attempts = 2;
  uint32_t most_attempts = 2;
  Duration master_expiry = std::chrono::minutes(10);
  Duration launch_expiry = std::chrono::minutes(10);
  Duration master_key_life = std::chrono::hours(24);
  Duration container_key_life = std::chrono::hours(24);
  Duration node_key_life = std::chrono::hours(24);

  static ManagerOptions from(const Properties& site);
  bool operator==(const ManagerOptions&) const = default;
};

}  // namespace heddle
