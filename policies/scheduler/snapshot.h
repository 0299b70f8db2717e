#pragma once

#include <array>
#include <map>
#include <set>

#include "policies/model/scheduling.h"

namespace heddle {

namespace engine {
enum class Grounds;
}

// What a scheduler knew at one moment, as plain values: enough to build another that makes the same
// decisions. Each `sequence` is the engine's own, by which it breaks ties.
struct SchedulerSnapshot {
  struct Node {
    NodeId id{};
    NodeSpec spec;
    Time oldest_ended;
    Duration longest_run{};
    Time unreservable_until;
  };
  struct Partition {
    std::string label;
    std::vector<Node> nodes;        // In the order in which they are searched.
    std::array<size_t, 3> cursors;  // Where each lane's next search for a node starts.
    std::optional<Time> last_lapse;
  };
  struct Want {
    Ask ask;
    uint64_t sequence = 0;
    std::vector<AskBatch> batches;  // Oldest first.
    bool master_cleared = false;
    bool beyond_preemption = false;
    Duration patience{};
    std::optional<Time> passed_up_nodes_since;
    Time last_granted;
    Time without_prospect_until;
    std::optional<Time> avoids_until;
  };
  struct Holding {
    Container container;
    int64_t expected_memory_mb = 0;
    int64_t expected_milli_vcores = 0;
    bool needs_guarantee = false;
    bool warned = false;
    bool taken = false;
    Time deadline;
  };
  struct Starvation {
    std::string label;
    std::optional<Time> below_minimum_since;
    std::optional<Time> below_fair_share_since;
  };
  struct QueueClocks {
    size_t position = 0;
    Starvation starvation;
    Time unreservable_until;
    Time stalled_at;
    Resources lasting;
    Time last_master_granted;
  };
  struct Application {
    ApplicationSpec spec;
    uint64_t sequence = 0;
    bool admitted = false;
    bool finished = false;
    std::vector<std::string> blacklist;
    std::vector<Want> wants;
    std::vector<Holding> holdings;
    std::vector<Starvation> starvation;
  };
  struct Reservation {
    ApplicationId application;
    AskId ask{};
    std::optional<NodeId> node;
    std::optional<size_t> queue;  // The position of the queue under whose maximum it waits.
    std::optional<engine::Grounds> grounds;
    std::vector<ContainerId> victims;
    std::string ideal_shares;
    bool named_victims = false;
    bool below_floors = false;
    Duration patience{};
    double least_shortfall = 0;
    Time progressed;
  };

  Time now;
  std::shared_ptr<const QueuePlan> plan;
  std::vector<QueueSpec> added_queues;  // Dynamic and draining ones, which follow the plan's.
  std::set<std::string> expired_queues;
  // Only for the queues and labels that have a clock running.
  std::vector<QueueClocks> queue_clocks;
  std::vector<Partition> partitions;
  size_t node_ids = 0;
  std::vector<Application> applications;  // In no order.
  std::vector<Reservation> reservations;  // Oldest first.
  bool recovering = false;
  ContainerId next_container;
  uint64_t next_sequence = 0;
  size_t passes = 0;
  std::optional<Time> last_preemption_round;
  // The master container of each attempt, needed to work out containers' names. The scheduler's
  // actor fills this in.
  std::map<ApplicationId, std::vector<uint64_t>> masters;
};

}  // namespace heddle
