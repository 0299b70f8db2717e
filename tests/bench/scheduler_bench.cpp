#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <ctime>
#include <functional>
#include <random>

#include "policies/scheduler/scheduler.h"
#include "tests/bench/bare_loop.h"
#include "tests/policies/config/plan_text.h"

// Each case takes the number of nodes. There are as many applications, a leaf for every 50 unless
// it says otherwise, and a parent for every 10 leaves. An item is one placement and one release.
namespace heddle::bench {
namespace {

constexpr size_t kApplicationsPerLeaf = 50;
constexpr size_t kLeavesPerParent = 10;
constexpr size_t kUsersPerLeaf = 5;
constexpr size_t kBatch = 64;  // Releases between passes.
constexpr size_t kSlotsPerNode = 16;
constexpr Resources kSlot{{4096, 2, 0}};
constexpr Resources kNode{{4096 * kSlotsPerNode, 2 * kSlotsPerNode, 4}};
constexpr int64_t kEndless = 1'000'000'000;

// Every limit is on: maximums at both levels, and user limits.
std::string settings_for(size_t leaves) {
  std::string text =
      "yarn.resource-types=yarn.io/gpu; .resource-calculator=DominantResourceCalculator;";
  const size_t parents = leaves / kLeavesPerParent;
  std::vector<std::string> names;
  for (size_t parent = 0; parent < parents; ++parent) {
    names.push_back(fmt::format("p{}", parent));
    text += fmt::format(
        "root.p{0}.capacity=1w; root.p{0}.maximum-capacity=80;"
        "root.p{0}.queues=q0,q1,q2,q3,q4,q5,q6,q7,q8,q9;",
        parent);
    for (size_t leaf = 0; leaf < kLeavesPerParent; ++leaf) {
      text += fmt::format(
          "{0}.capacity=1w; {0}.maximum-capacity=50; {0}.ordering-policy=fair;"
          "{0}.minimum-user-limit-percent=20; {0}.user-limit-factor=2;",
          fmt::format("root.p{}.q{}", parent, leaf));
    }
  }
  return text + fmt::format("root.queues={}", fmt::join(names, ","));
}

class Core {
 public:
  Core(size_t nodes, size_t leaves)
      : scheduler(plan_from_text(settings_for(leaves)), ContainerId{1}) {
    for (uint32_t number = 0; number < nodes; ++number) {
      const std::string host = fmt::format("n{}", number);
      scheduler.set_node({.name = host + ":1", .host = host, .capacity = kNode});
      const size_t leaf = number % leaves;
      scheduler.add_application(
          {.id = {1, number},
           .queue = fmt::format("root.p{}.q{}", leaf / kLeavesPerParent, leaf % kLeavesPerParent),
           .user = fmt::format("u{}", number / leaves % kUsersPerLeaf)});
    }
  }

  size_t pass() {
    const Decisions decisions = scheduler.pass(Time{}, SIZE_MAX);
    for (const Grant& grant : decisions.grants) running_.push_back(grant.id);
    return decisions.grants.size();
  }

  void release_at_random(size_t count) {
    for (; count > 0; --count) {
      std::swap(running_[random_() % running_.size()], running_.back());
      scheduler.release(running_.back());
      running_.pop_back();
    }
  }

  Scheduler scheduler;

 private:
  std::vector<ContainerId> running_;
  std::minstd_rand random_{1};
};

struct Workload {
  std::function<size_t()> step;  // Returns its number of items.
  std::shared_ptr<Core> core;

  bool balances() const { return !core || core->scheduler.audit().empty(); }
};

// Half the cluster is busy, so first fit finds a node at once: the bare loop at its best.
Workload bare_loop(uint32_t nodes) {
  BareLoop loop(nodes, {kNode[0], kNode[1], kNode[2]}, nodes / kApplicationsPerLeaf, nodes,
                {kSlot[0], kSlot[1], kSlot[2]});
  std::vector<BareLoop::Placed> running;
  while (running.size() < nodes * kSlotsPerNode / 2) running.push_back(loop.place());
  return {[loop, running, random = std::minstd_rand(1)]() mutable {
    for (size_t released = 0; released < kBatch; ++released) {
      std::swap(running[random() % running.size()], running.back());
      loop.release(running.back());
      running.pop_back();
    }
    for (size_t placed = 0; placed < kBatch; ++placed) running.push_back(loop.place());
    return kBatch;
  }};
}

// Every application wants more for ever, so each release is followed by a placement.
template <class SizeOf>
Workload churn(uint32_t nodes, size_t leaves, SizeOf size_of) {
  const auto core = std::make_shared<Core>(nodes, leaves);
  for (uint32_t number = 0; number < nodes; ++number) {
    core->scheduler.set_ask({1, number}, {.size = size_of(number), .count = kEndless}, Time{});
  }
  core->pass();
  const auto step = [core] {
    core->release_at_random(kBatch);
    return core->pass();
  };
  return {step, core};
}

Workload full_cluster(uint32_t nodes) {
  return churn(nodes, nodes / kApplicationsPerLeaf, [](uint32_t) { return kSlot; });
}

// A leaf for every 10 applications.
Workload full_cluster_many_queues(uint32_t nodes) {
  return churn(nodes, nodes / 10, [](uint32_t) { return kSlot; });
}

// Eight sizes, two with a GPU, so that large asks have to reserve.
Workload full_cluster_mixed_sizes(uint32_t nodes) {
  return churn(nodes, nodes / kApplicationsPerLeaf, [](uint32_t number) {
    constexpr std::array<Resources, 8> kSizes{{{{1024, 1}},
                                               {{2048, 1}},
                                               {{4096, 1}},
                                               {{4096, 2}},
                                               {{8192, 2}},
                                               {{16384, 4}},
                                               {{4096, 2, 1}},
                                               {{8192, 4, 1}}}};
    return kSizes[number * 2654435761U >> 29];
  });
}

// Nothing waits: each container is asked for singly and placed at once, so an item has an ask too.
Workload idle_cluster(uint32_t nodes) {
  const auto core = std::make_shared<Core>(nodes, nodes / kApplicationsPerLeaf);
  const auto step = [core, nodes, grants = std::vector<int64_t>(nodes), number = 0U]() mutable {
    for (size_t asked = 0; asked < kBatch; ++asked, number = (number + 1) % nodes) {
      core->scheduler.set_ask({1, number},
                              {.size = kSlot, .count = 1, .grants_seen = grants[number]++}, Time{});
    }
    const size_t granted = core->pass();
    core->release_at_random(granted);
    return granted;
  };
  return {step, core};
}

// Every application waits, and a pass follows each changed ask. An item is one ask and one pass.
Workload nothing_fits(uint32_t nodes) {
  const auto core = full_cluster(nodes).core;
  const auto step = [core, nodes, turn = int64_t{0}]() mutable {
    const ApplicationId application{1, static_cast<uint32_t>(++turn % nodes)};
    core->scheduler.set_ask(application, {.size = kSlot, .count = kEndless + turn}, Time{});
    if (core->pass() != 0) throw std::logic_error("Something fitted.");
    return size_t{1};
  };
  return {step, core};
}

// As the manager uses it: a few applications of equal containers, which end in the order of their
// grants. Each grant is looked up, and one application polls for its headroom after each batch.
Workload with_polls(uint32_t nodes) {
  constexpr uint32_t kApplications = 20;
  const auto core = std::make_shared<Core>(nodes, kLeavesPerParent);
  for (uint32_t number = 0; number < kApplications; ++number)
    core->scheduler.set_ask({1, number}, {.size = kSlot, .count = kEndless}, Time{});
  core->pass();
  const auto step = [core, oldest = ContainerId{1}, polls = 0U]() mutable {
    Scheduler& scheduler = core->scheduler;
    for (size_t released = 0; released < kBatch; ++released, ++oldest.value)
      scheduler.release(oldest);
    benchmark::DoNotOptimize(scheduler.view({1, polls++ % kApplications}));
    const Decisions decisions = scheduler.pass(Time{}, SIZE_MAX);
    for (const Grant& grant : decisions.grants) benchmark::DoNotOptimize(scheduler.find(grant.id));
    return decisions.grants.size();
  };
  return {step, core};
}

// An item is one application's headroom, in a cluster with room.
Workload headroom(uint32_t nodes) {
  const auto core = std::make_shared<Core>(nodes, nodes / kApplicationsPerLeaf);
  for (uint32_t number = 0; number < nodes; ++number)
    core->scheduler.set_ask({1, number}, {.size = kSlot, .count = kSlotsPerNode / 2}, Time{});
  core->pass();
  const auto step = [core, nodes, polls = 0U]() mutable {
    benchmark::DoNotOptimize(core->scheduler.view({1, polls++ % nodes}));
    return size_t{1};
  };
  return {step, core};
}

struct Case {
  const char* name;
  Workload (*make)(uint32_t nodes);
  std::vector<uint32_t> sizes{1'000, 10'000};
};

const std::vector<Case> kCases{
    {"bare_loop", bare_loop},
    {"full_cluster", full_cluster},
    {"full_cluster_many_queues", full_cluster_many_queues, {1'000, 3'000, 10'000}},
    {"full_cluster_mixed_sizes", full_cluster_mixed_sizes},
    {"idle_cluster", idle_cluster},
    {"nothing_fits", nothing_fits},
    {"with_polls", with_polls, {400, 2'500}},
    {"headroom", headroom}};

void alone(benchmark::State& state, Workload (*make)(uint32_t)) {
  const Workload workload = make(static_cast<uint32_t>(state.range(0)));
  size_t items = 0;
  for ([[maybe_unused]] auto iteration : state) items += workload.step();
  state.SetItemsProcessed(static_cast<int64_t>(items));
  if (!workload.balances()) state.SkipWithError("The ledger does not balance.");
}

struct Tally {
  double cpu_ns = 0;
  size_t items = 0;
};

void run_for(const Workload& workload, std::clock_t milliseconds, Tally& tally) {
  constexpr size_t kItemsPerReading = 4096;  // The clock costs a system call.
  const std::clock_t began = std::clock();
  std::clock_t spent = 0;
  for (; spent < milliseconds * CLOCKS_PER_SEC / 1000; spent = std::clock() - began) {
    const size_t enough = tally.items + kItemsPerReading;
    while (tally.items < enough) tally.items += workload.step();
  }
  tally.cpu_ns += static_cast<double>(spent) * 1e9 / CLOCKS_PER_SEC;
}

// All cases in short turns, as a shared machine's speed changes from one second to the next. Each
// counter is a case's CPU time for an item, in nanoseconds.
void side_by_side(benchmark::State& state) {
  struct Entrant {
    std::string name;
    Workload workload;
    Tally warming;
    Tally timed;
  };
  std::vector<Entrant> entrants;
  for (const auto& [name, make, sizes] : kCases) {
    for (const uint32_t nodes : sizes) {
      entrants.push_back({fmt::format("{}/{}", name, nodes), make(nodes)});
    }
  }
  for ([[maybe_unused]] auto iteration : state) {
    for (Entrant& entrant : entrants) {
      run_for(entrant.workload, 20, entrant.warming);
      run_for(entrant.workload, 20, entrant.timed);
    }
  }
  for (const auto& [name, workload, warming, timed] : entrants) {
    state.counters[name] = timed.cpu_ns / static_cast<double>(timed.items);
    if (!workload.balances()) state.SkipWithError("A ledger does not balance.");
  }
}

[[maybe_unused]] const bool kRegistered = [] {
  for (const auto& [name, make, sizes] : kCases) {
    auto* registered = benchmark::RegisterBenchmark(name, alone, make);
    for (const uint32_t nodes : sizes) registered->Arg(nodes);
  }
  return true;
}();
BENCHMARK(side_by_side)->Iterations(8);

}  // namespace
}  // namespace heddle::bench
