#pragma once

#include <array>

#include "actors/simulation/simulated_cluster.h"

namespace heddle {

// Injects faults drawn from the simulation's seed, spread over `span`. Most are the requests that
// `heddle fault` makes. The rest come from outside: kills and pauses of any process, broken
// connections, and failovers. It must last as long as the simulation runs.
class Chaos {
 public:
  // Short, so that some faults outlast it and nodes get lost.
  static constexpr Duration kNodeExpiry = std::chrono::seconds(20);
  // All is well again this long after the last fault.
  static constexpr Duration kLongestFault = std::chrono::seconds(40);

  // The names of the kinds of fault. The first nine match wire::FaultKind, in order.
  static constexpr std::array kFaultKinds{
      "crash",         "stall",         "drop",        "delay",       "repeat",
      "cut",           "usage",         "fail",        "kill",        "manager restart",
      "agent restart", "manager pause", "agent pause", "broken link", "failover"};
  using Counts = std::array<int64_t, kFaultKinds.size()>;

  Chaos(Simulation& simulation, SimulatedCluster& cluster, Duration span);

  void stop() { left_ = armed_ = 0; }
  // When the faults so far will all be over.
  Time calm_at() const { return calm_at_; }
  int64_t injected() const;
  const Counts& counts() const { return counts_; }

 private:
  uint64_t below(uint64_t bound) const { return simulation_.random() % bound; }
  Duration up_to(Duration most) const;
  // Like up_to(), for a fault's duration: it also moves calm_at() past the fault's end.
  Duration lasting(Duration most);
  void schedule();
  void watch(const Message& message);
  void strike();
  void strike_from_outside(size_t which);
  void fail_over();
  void send_fault(wire::FaultKind kind);
  std::string any_actor(ActorKind kind) const;
  std::string target_for(wire::FaultKind kind) const;
  void choose_messages(wire::Fault::Builder fault) const;

  Simulation& simulation_;
  SimulatedCluster& cluster_;
  int64_t left_;
  int64_t armed_ = 0;  // Faults held back to strike just after a commit, launch or similar step.
  Duration longest_gap_;
  std::vector<size_t> kinds_;  // Indexes into kFaultKinds, repeated by weight, to draw from.
  Time calm_at_{};
  Counts counts_{};
};

}  // namespace heddle
