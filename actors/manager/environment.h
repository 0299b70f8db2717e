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
  // Draining hosts and nodes, each with the deadline at which its containers are stopped
  // (Time::max() for never). A draining node that the host lists exclude stays a member until that
  // deadline, or until it is empty.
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

// What every actor of one manager process is built with.
class Environment {
 public:
  ManagerOptions options;
  uint64_t cluster_id = 0;
  uint64_t epoch = 0;
  // The timestamp in this epoch's application ids. Hadoop also sees it as the manager's identifier
  // and start time.
  uint64_t timestamp = 0;
  std::vector<uint64_t> earlier_timestamps;
  std::string account;  // As in YARN, the account that runs the manager is an administrator.
  std::function<bool()> still_leads;
  std::shared_ptr<HostResolver> resolver;  // Null in a simulation, where no name has an address.

  std::shared_ptr<const ClusterSettings> settings() const { return settings_.load(); }
  // Replaces the settings. After start-up, only the admin actor may call this.
  void publish(ClusterSettings settings) {
    settings_.store(std::make_shared<const ClusterSettings>(std::move(settings)));
    ++settings_version_;
  }
  // Rises after each change of settings(), and is far cheaper to poll.
  uint64_t settings_version() const { return settings_version_; }

  // A wire::TokenKeys. After start-up, only the key keeper may publish new ones.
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

// The first value for an actor's sequence numbers, above any that it used before a crash.
inline uint64_t first_number_of(const Context& context) {
  return uint64_t{context.incarnation()} << 32;
}

// "10.0.0.7:8041" -> "10.0.0.7"
inline std::string_view host_of(std::string_view node) { return node.substr(0, node.rfind(':')); }

}  // namespace heddle
