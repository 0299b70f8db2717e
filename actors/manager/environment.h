#pragma once

#include <atomic>
#include <map>

#include "actors/runtime/worker.h"
#include "policies/config/configuration.h"
#include "policies/config/site/host_names.h"
#include "policies/model/ids.h"

namespace heddle {

class HostResolver;
struct SchedulerSnapshot;

// What administrators have set. A change makes a new one; none is ever modified.
struct ClusterSettings {
  std::shared_ptr<const Configuration> configuration;
  ByHost<std::string> host_labels;
  // Hosts whose nodes take no more work, with when their containers are stopped (Time::max() for
  // never). A node that the host lists keep out stays until then, or until it is empty.
  ByHost<Time> drains;
  ByHost<std::string> drains_asked_by;
  // By node name. These types' amounts replace what the node declares.
  ByHost<NamedResources> node_sizes;
  // Declared by an administrator, with whether each is exclusive.
  std::map<std::string, bool, std::less<>> declared_labels;

  const QueuePlan& plan() const { return *configuration->plan; }
};

// Read at start-up only.
struct ManagerOptions {
  Duration heartbeat = std::chrono::seconds(1);  // 0 in a simulation without faults.
  Duration node_expiry = std::chrono::minutes(10);
  // How long after a restart a known node is waited for. Each outlasts that kind's retry sleeps.
  Duration recovery_wait = std::chrono::seconds(30);
  Duration stock_recovery_wait = std::chrono::seconds(60);
  size_t most_completed_applications = 1000;
  size_t most_tasks = 100'000;  // In one job: a report of them all must fit in a frame.
  bool faults_enabled = false;
  Duration audit_interval =
      std::chrono::seconds(10);  // 0 in a simulation, which audits for itself.

  bool explains_waits = true;  // In diagnostics. A replay of a trace has no reader for them.

  std::vector<std::string> opportunistic_types = {"SPARK"};
  bool masters_avoid_failed_nodes = true;
  // They stop avoiding them once those are this share of the nodes. Absent: they never do.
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

// What every actor of one manager process is built with.
class Environment {
 public:
  ManagerOptions options;
  uint64_t cluster_id = 0;
  uint64_t epoch = 0;
  // In the ids of this epoch's applications; to Hadoop, the manager's identifier and start time.
  uint64_t timestamp = 0;
  std::vector<uint64_t> earlier_timestamps;
  std::string account;  // As in YARN, the account that runs the manager is an administrator.
  std::function<bool()> still_leads;
  std::shared_ptr<HostResolver> resolver;  // Null in a simulation, where no name has an address.

  std::shared_ptr<const ClusterSettings> settings() const { return settings_.load(); }
  // Only the admin actor calls this, once the process runs.
  void publish(ClusterSettings settings) {
    settings_.store(std::make_shared<const ClusterSettings>(std::move(settings)));
    ++settings_version_;
  }
  // Changes after settings() does, and is far cheaper to read.
  uint64_t settings_version() const { return settings_version_; }

  // A wire::TokenKeys. Only the key keeper publishes them, once the process runs.
  std::shared_ptr<const Message> keys() const { return keys_.load(); }
  void publish_keys(Message keys) { keys_.store(std::make_shared<const Message>(std::move(keys))); }

  // The scheduler leaves a copy of its state here, which is immutable, and the planner takes it.
  using SnapshotPtr = std::shared_ptr<const SchedulerSnapshot>;
  void leave_snapshot(SnapshotPtr snapshot) const { snapshot_.store(std::move(snapshot)); }
  SnapshotPtr take_snapshot() const { return snapshot_.exchange(nullptr); }

  // False for an application of another manager, such as YARN's before a swap.
  bool issued(ApplicationId id) const;

 private:
  std::atomic<std::shared_ptr<const ClusterSettings>> settings_;
  std::atomic<uint64_t> settings_version_{1};
  std::atomic<std::shared_ptr<const Message>> keys_;
  mutable std::atomic<SnapshotPtr> snapshot_;
};
using EnvironmentPtr = std::shared_ptr<const Environment>;

inline const Address kScheduler(ActorKind::scheduler);
inline const Address kStore(ActorKind::store);
inline const Address kMetrics(ActorKind::metrics);
inline const Address kAdmin(ActorKind::admin);
inline const Address kRootQueue(ActorKind::queue, "root");

inline Address address_of(ApplicationId id) {
  return Address(ActorKind::application, to_string(id));
}

// Where an actor's counters start, so that they are above any that it used before a crash.
inline uint64_t first_number_of(const Context& context) {
  return uint64_t{context.incarnation()} << 32;
}

// "10.0.0.7:8041" -> "10.0.0.7"
inline std::string_view host_of(std::string_view node) { return node.substr(0, node.rfind(':')); }

}  // namespace heddle
