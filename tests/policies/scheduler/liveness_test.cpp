#include <fmt/format.h>

#include "tests/policies/scheduler/random_cluster.h"

namespace heddle {
namespace {

using std::chrono::seconds;

constexpr uint64_t kLivenessSeeds = 150;

// Jobs that run in virtual time: a master if they have one, then their tasks, and then they end.
class Workload {
 public:
  struct Job {
    std::string queue;
    std::string user = "ana";
    int64_t tasks = 1;
    Resources size = gib(1);
    Duration length = 1min;
    std::optional<Resources> master;
    Duration asks_after{};  // For its tasks, once it could.
  };

  explicit Workload(Scenario& s) : s_(s), start_(s.now) {}

  void at(Duration when, std::function<void()> event) { events_.emplace(start_ + when, event); }
  Duration elapsed() const { return s_.now - start_; }

  ApplicationId start(const Job& job) {
    const ApplicationId id = s_.submit(job.queue, job.user);
    jobs_[id] = job;
    if (job.master) {
      s_.ask(id, 1, *job.master, {.master = true});
    } else {
      ask_for_tasks(id);
    }
    return id;
  }

  // One-task jobs of 1 GiB that keep that many GiB busy, until `end`.
  void stream(Dice& dice, Job job, double busy, Duration end) {
    const int gap_ms = static_cast<int>((job.master ? 120'000 : 60'000) / busy);
    for (Duration when{}; when < end; when += dice.between(1, 2 * gap_ms) * 1ms) {
      job.length = seconds(dice.between(30, 90));
      at(when, [this, job] { start(job); });
    }
  }

  // Until `is_over` says so after a pass, or the time is up.
  void run(Duration span, const std::function<bool()>& is_over) {
    for (const Time end = start_ + span; s_.now < end;) {
      while (!events_.empty() && events_.begin()->first <= s_.now) {
        events_.extract(events_.begin()).mapped()();
      }
      const Decisions decisions = s_.scheduler.pass(s_.now, SIZE_MAX);
      for (const Grant& grant : decisions.grants) launch(grant);
      if (is_over()) break;
      s_.now = std::min(decisions.next_pass.value_or(end), end);
      if (!events_.empty()) s_.now = std::min(s_.now, events_.begin()->first);
    }
    EXPECT_EQ(s_.scheduler.audit(), std::vector<std::string>{});
  }

  size_t unfinished() const { return jobs_.size(); }
  std::string describe_started() const {
    std::string lines;
    for (const auto& [id, job] : jobs_) {
      if (s_.held(id) > 0) lines += s_.hosts_of(id) + " " + s_.why(id) + "\n";
    }
    return lines;
  }
  std::map<int64_t, Duration> longest_wait;  // By a task's GiB.

 private:
  void ask_for_tasks(ApplicationId id) {
    at(elapsed() + jobs_.at(id).asks_after,
       [this, id] { s_.ask(id, jobs_.at(id).tasks, jobs_.at(id).size); });
  }

  void launch(const Grant& grant) {
    const Container container = s_.scheduler.find(grant.id).value();
    if (container.master()) return ask_for_tasks(grant.application);
    Duration& longest = longest_wait[container.size()[kMemory] / 1024];
    longest = std::max(longest, grant.waited);
    at(elapsed() + jobs_.at(grant.application).length, [this, grant] {
      s_.scheduler.release(grant.id);
      if (--jobs_.at(grant.application).tasks > 0) return;
      jobs_.erase(grant.application);
      s_.scheduler.finish_application(grant.application);
      for (const Container& master : s_.scheduler.containers_of(grant.application)) {
        s_.scheduler.release(master.id);
      }
    });
  }

  Scenario& s_;
  Time start_;
  std::multimap<Time, std::function<void()>> events_;
  std::map<ApplicationId, Job> jobs_;
};

// Leaves a and b, in either dialect and any order. Only a may be capped.
struct TwoLeaves {
  TwoLeaves(Dice& dice, int percent_of_a) {
    if (dice.chance(40)) {
      const std::array policies{"fair", "drf", "fifo"};
      const std::string policy = dice.pick(policies);
      for (const char* name : {"a", "b"}) {
        allocations += fmt::format(
            "<queue name=\"{}\"><weight>{}</weight><maxResources>{}%</maxResources>"
            "<schedulingPolicy>{}</schedulingPolicy></queue>",
            name, dice.between(1, 4), name[0] == 'a' ? percent_of_a : 100, policy);
      }
      return;
    }
    const int a = dice.between(10, std::min(percent_of_a, 90));
    const char* order = dice.chance(50) ? "fair" : "fifo";
    settings = fmt::format(
        "root.queues=a,b; root.a.capacity={0}; root.b.capacity={1}; root.a.maximum-capacity={2};"
        "root.a.user-limit-factor=-1; root.b.user-limit-factor=-1;"
        ".maximum-am-resource-percent=0.5; root.a.ordering-policy={3}; root.b.ordering-policy={3};",
        a, 100 - a, percent_of_a, order);
    if (dice.chance(50)) settings += kDominant;
    if (dice.chance(30)) settings += "heddle.placement.node-choice=pack;";
  }

  std::string settings;
  std::string allocations;
};

// The longest that it takes: five minutes for each of starving, of a node's lasting containers
// showing themselves, and of a node draining.
constexpr Duration kBoundedWait = 15min;

void expect_large_ask_served(Scenario& s, Workload& work, ApplicationId large,
                             const Resources& size) {
  const int64_t gibibytes = size[kMemory] / 1024;
  work.at(3min, [&] { s.ask(large, 1, size); });
  const auto is_served = [&] {
    return std::ranges::count(s.scheduler.containers_of(large), size, &Container::size) > 0;
  };
  work.run(3min + kBoundedWait, is_served);
  EXPECT_TRUE(is_served()) << gibibytes << " GiB: " << s.why(large);
}

TEST(Liveness, ALargeAskAmidSmallOnesWaitsABoundedTime) {
  for_each_seed(
      [](uint64_t seed) {
        Dice dice(seed);
        const TwoLeaves plan(dice, 100);
        SCOPED_TRACE(plan.settings + plan.allocations);
        Scenario s(plan.settings, plan.allocations);
        const int nodes = dice.between(2, 8);
        s.add_nodes(nodes, gib(8, 8));
        Workload work(s);
        // It holds nothing, a master, or containers that outlive the test on all nodes but one.
        const int holding = dice.between(0, 2);
        const auto large =
            work.start({.queue = "a",
                        .user = "bo",
                        .tasks = holding == 2 ? dice.between(1, nodes - 1) : 0,
                        .length = 9h,
                        .master = holding == 1 ? std::optional(gib(1)) : std::nullopt});
        work.stream(dice,
                    {.queue = dice.chance(50) ? "a" : "b",
                     .master = dice.chance(30) ? std::optional(gib(1)) : std::nullopt},
                    nodes * 7 * dice.between(20, 80) / 100.0, 20min);
        expect_large_ask_served(s, work, large, gib(dice.between(6, 8), dice.between(1, 8)));
      },
      kLivenessSeeds);
}

TEST(Liveness, SoDoesOneThatNeedsMostOfItsQueuesMaximum) {
  for_each_seed([](uint64_t seed) {
    Dice dice(seed);
    const TwoLeaves plan(dice, 25);
    SCOPED_TRACE(plan.settings + plan.allocations);
    Scenario s(plan.settings, plan.allocations);
    s.add_nodes(4, gib(16, 16));
    Workload work(s);
    const auto large = work.start({.queue = "a", .user = "bo", .length = 9h});
    work.stream(dice, {.queue = "a"}, dice.between(4, 12), 20min);
    work.stream(dice, {.queue = "b"}, dice.between(1, 20), 20min);
    expect_large_ask_served(s, work, large, gib(dice.between(13, 15)));
  });
}

// Queue b goes first, as it is far below its guarantee, and always has more to run.
TEST(Liveness, SoDoesOneBesideABacklogThatOnlyItsOwnLimitHolds) {
  for (const char* limit : {"user-limit-factor=0.5", "max-parallel-apps=16"}) {
    for_each_seed(
        [&](uint64_t seed) {
          Dice dice(seed);
          Scenario s(
              fmt::format("root.queues=a,b; root.a.capacity=1; root.b.capacity=99;"
                          "root.a.user-limit-factor=-1; root.b.{}",
                          limit));
          s.add_nodes(4, gib(8, 8));
          Workload work(s);
          const auto large = work.start({.queue = "a", .user = "bo", .length = 9h});
          work.stream(dice, {.queue = "b"}, 30, 20min);
          expect_large_ask_served(s, work, large, gib(8));
        },
        20);
  }
}

TEST(Liveness, SoDoesOneUnderAFairOrderWhereNewcomersAlwaysWait) {
  for_each_seed([](uint64_t seed) {
    Dice dice(seed);
    Scenario s(dice.chance(50) ? "" : kOneQueue + "root.a.ordering-policy=fair");
    const std::string queue = s.plan->tree[1].path.substr(5);
    s.add_nodes(3, gib(4, 4));
    Workload work(s);
    const auto large = work.start({.queue = queue, .user = "bo", .length = 9h});
    work.stream(dice, {.queue = queue}, dice.between(12, 14), 20min);
    expect_large_ask_served(s, work, large, gib(4));
  });
}

// A service on every node keeps the large tasks out for good. Their asks come first in the order.
TEST(Liveness, ReservationsIdleAPartOfTheRoomAndOnlyUntilServicesShowThemselves) {
  for_each_seed([](uint64_t seed) {
    Dice dice(seed);
    const int percent = dice.chance(50) ? 100 : dice.between(60, 90);
    TwoLeaves plan(dice, percent);
    SCOPED_TRACE(plan.settings + plan.allocations);
    Scenario s(plan.settings, plan.allocations);
    const int nodes = dice.between(2, 10);
    s.add_nodes(nodes, gib(8, 8));
    for (const NodeSpec& node : s.nodes) {
      s.run("b", 1, gib(1), "cy", {.hosts = {node.host}, .strict_locality = true});
    }
    Workload work(s);
    const int jobs = dice.chance(50) ? 1 : dice.between(2, 12);
    for (int job = 0; job < jobs; ++job) work.start({.queue = "a", .tasks = 20, .size = gib(8)});
    work.stream(dice, {.queue = "a"}, nodes * dice.between(10, 35) / 10.0, 30min);
    int64_t most_reserved = 0;
    work.run(30min, [&] {
      const int64_t reserved = s.figures("a").partitions[0].reserved[kMemory] / 1024;
      most_reserved = std::max(most_reserved, reserved);
      EXPECT_TRUE(work.elapsed() <= 10min || reserved == 0);
      return testing::Test::HasFailure();
    });
    EXPECT_GT(most_reserved, 0);
    EXPECT_LT(most_reserved - 8, nodes * 8 / (jobs == 1 ? 4 : 2));
    EXPECT_LE(work.longest_wait.at(1), 10min);
  });
}

std::pair<std::string, std::string> plan_for_masters(Dice& dice, int queues) {
  std::string names = "root.queues=q0";
  std::string shares;
  for (int queue = 0; queue < queues; ++queue) {
    if (queue > 0) names += fmt::format(",q{}", queue);
    shares += fmt::format("root.q{0}.capacity=1w; root.q{0}.user-limit-factor=-1;", queue);
  }
  const std::array<std::pair<std::string, std::string>, 4> plans{{
      {names + ";" + shares, ""},
      {names + ";" + shares + ".maximum-am-resource-percent=0.5;", ""},
      {"root.queues=a; root.a.capacity=1w; root.auto-queue-creation-v2.enabled=true", ""},
      {"", "<queueMaxAMShareDefault>0.5</queueMaxAMShareDefault>"},
  }};
  return dice.pick(plans);
}

// Each job's master waits for tasks of up to half the cluster, or a whole node.
TEST(Liveness, ABurstOfJobsWithMastersFinishes) {
  for_each_seed(
      [](uint64_t seed) {
        Dice dice(seed);
        const int queues = dice.between(1, 12);
        const bool has_file = dice.chance(80);
        const auto [settings, allocations] =
            has_file ? plan_for_masters(dice, queues) : std::pair<std::string, std::string>();
        SCOPED_TRACE(settings + allocations);
        Scenario s(settings, allocations);
        const int nodes = dice.between(1, 4);
        s.add_nodes(nodes, gib(4, 4));
        Workload work(s);
        for (int job = 0; job < 30; ++job) {
          work.start({.queue = has_file ? fmt::format("q{}", job % queues) : "default",
                      .user = fmt::format("user{}", job % 5),
                      .tasks = dice.between(1, 3),
                      .size = gib(dice.between(1, nodes == 1 ? 2 : 4)),
                      .master = gib(1),
                      .asks_after = seconds(dice.between(1, 40))});
        }
        work.run(5h, [&] { return work.unfinished() == 0; });
        EXPECT_EQ(work.unfinished(), 0) << work.describe_started();
      },
      5 * kLivenessSeeds);
}

}  // namespace
}  // namespace heddle
