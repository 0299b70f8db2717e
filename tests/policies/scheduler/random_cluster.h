#pragma once

#include <cstdlib>
#include <map>
#include <random>
#include <set>

#include "tests/policies/scheduler/scenario.h"

namespace heddle {

// Draws the same numbers with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool chance(int percent) { return between(1, 100) <= percent; }
  template <class Range>
  auto& pick(Range& range) {
    return *std::next(range.begin(), between(0, static_cast<int>(range.size()) - 1));
  }

 private:
  std::mt19937_64 random_;
};

// HEDDLE_SEEDS=5000 searches further, and HEDDLE_FIRST_SEED=270 starts there.
template <class Property>
void for_each_seed(Property property, uint64_t seeds = 60) {
  if (const char* wanted = std::getenv("HEDDLE_SEEDS")) seeds = std::stoull(wanted);
  const char* first = std::getenv("HEDDLE_FIRST_SEED");
  for (uint64_t seed = first != nullptr ? std::stoull(first) : 1;
       seed <= seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    property(seed);
  }
}

struct Features {
  bool preemption = false;
  bool over_allocation = false;
};

// Either scheduler's configuration, for the leaves p.a, p.b, c and d.
struct RandomPlan {
  RandomPlan(Dice& dice, bool fair, const Features& features);

  std::string settings;
  std::string allocations;
};

// A seeded workload on a seeded configuration. It keeps its own record of what was asked and
// granted, and checks each decision against that.
class RandomCluster {
 public:
  RandomCluster(uint64_t seed, const Features& features);

  // One of: submit, ask, change or retire an ask, release, finish, blacklist, move, change a
  // priority, reset, observe, change or remove a node, reload, let time pass.
  void disturb();
  void submit();
  void ask();
  // Passes, with small budgets, until the scheduler has nothing more to do now.
  Decisions pass_until_idle();
  void release(ContainerId container);
  void withdraw_all_asks();
  // By an application's choice, which is to ask for the container again.
  void replace(ContainerId container);

  struct Job {
    std::string queue;
    std::optional<NodeKind> node_kind;
    std::map<AskId, Ask> asks;
    std::vector<std::string> blacklist;
    bool finished = false;
  };
  PartitionFigures figures(const std::string& path, const std::string& label);
  const NodeSpec& node_of(const Container& container) const;

  Dice dice;
  Features features;
  bool fair;
  RandomPlan configuration;
  Scenario s;
  std::map<ApplicationId, Job> jobs;
  std::map<ContainerId, Container> containers;
  std::set<ContainerId> taken;
  std::string history;  // Of all decisions.

 private:
  Ask random_ask(bool may_be_master);
  void choose_places(Ask& ask);
  void reuse_id(Job& job, Ask& ask);
  void change_ask(ApplicationId id, Job& job);
  void change_application(ApplicationId id, Job& job);
  void change_node();
  void check_grant(const Grant& grant);
  void check_room(const Container& container);

  bool many_sizes_;
};

}  // namespace heddle
