#pragma once

#include <map>
#include <set>

#include "tests/actors/simulation/master_calls.h"

namespace heddle {

// Does what Hadoop's client library does for a master that wants some containers, holds each for a
// while, releases it, and finishes once it has heard of every end.
class SimulatedMaster {
 public:
  SimulatedMaster(Simulation& simulation, SimulatedCluster& cluster, AttemptId attempt,
                  int32_t wanted, std::vector<std::string>& violations);

  void die() { alive_ = false; }

 private:
  void call(Message request, std::function<void(const Message&)> on_success);
  void enrol();
  void beat();
  void take(wire::Allocation::Reader allocation);
  void complain(std::string_view what);

  Simulation& simulation_;
  SimulatedCluster& cluster_;
  const AttemptId attempt_;
  int32_t wanted_;
  std::vector<std::string>& violations_;
  bool alive_ = true;
  int32_t response_id_ = 0;
  std::optional<int32_t> told_;
  std::map<uint64_t, Time> held_;  // With when to release each.
  // No longer waited for, but released until their end is told, as Hadoop's client does.
  std::set<uint64_t> given_up_;
  std::set<uint64_t> ever_granted_;
};

}  // namespace heddle
