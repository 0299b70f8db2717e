#include <fmt/core.h>

#include "policies/admission/recent_caps.h"
#include "policies/model/dynamic_queues.h"
#include "policies/scheduler/snapshot.h"
#include "policies/shares/capacity.h"
#include "tests/policies/scheduler/random_cluster.h"

// In a large tree, dynamic queues come and go without everything being computed anew.
namespace heddle {
namespace {

const std::string kWeightedDynamicQueues =
    "root.queues=a; root.a.capacity=1w; root.auto-queue-creation-v2.enabled=true;";

std::vector<std::string> paths_in_order(const QueueTree& tree, size_t position = 0) {
  std::vector<std::string> paths{tree[position].path};
  EXPECT_EQ(tree.find(tree[position].path), position);
  for (const size_t child : tree[position].children) {
    EXPECT_GT(child, position);
    EXPECT_EQ(tree[child].parent, position);
    std::ranges::copy(paths_in_order(tree, child), std::back_inserter(paths));
  }
  return paths;
}

// What the scheduler has published so far must be what the formulas give for the whole tree.
void expect_exact_figures(Scenario& s, std::map<std::string, QueueFigures>& published) {
  const QueueChanges changes = s.scheduler.take_queue_changes(false);
  for (const std::string& path : changes.removed) published.erase(path);
  for (const QueueFigures& figures : changes.changed) published[figures.path] = figures;
  const QueueTree& tree = s.scheduler.queues();
  const Resources size = s.scheduler.partition_sizes().at("");
  const auto capacities = compute_capacities(*s.plan, tree, "", size);
  std::vector<bool> active;
  for (const QueueSpec& queue : tree)
    active.push_back(published.at(queue.path).running_applications > 0);
  const auto shares = s.plan->dialect == Dialect::fair
                          ? compute_fair_shares(tree, capacities, active, size)
                          : std::vector<Resources>(tree.size());
  Scheduler copy(s.scheduler.snapshot(s.now));
  EXPECT_EQ(paths_in_order(copy.queues()), paths_in_order(tree));
  for (const QueueFigures& afresh : copy.take_queue_changes(true).changed) {
    SCOPED_TRACE(afresh.path);
    const size_t position = tree.find(afresh.path).value();
    const PartitionFigures& figures = published.at(afresh.path).partitions.at(0);
    EXPECT_EQ(figures.minimum, capacities[position].minimum);
    EXPECT_EQ(figures.maximum, capacities[position].maximum);
    EXPECT_EQ(figures.fair_share, shares[position]);
    EXPECT_EQ(figures.master_limit, afresh.partitions.at(0).master_limit);
    EXPECT_EQ(published.at(afresh.path).oldest_wait_since, afresh.oldest_wait_since);
  }
}

TEST(WideTrees, FiguresCatchUpWithQueuesThatComeAndGo) {
  const std::string allocations =
      "<queue name='g0' type='parent'><weight>3</weight><maxResources>20480mb,9vcores"
      "</maxResources></queue><queue name='a'><minResources>8192mb,1vcores</minResources></queue>";
  for_each_seed(
      [&](uint64_t seed) {
        Dice dice(seed);
        const bool fair = seed % 2 == 0;
        Scenario s(fair ? "" : kWeightedDynamicQueues, fair ? allocations : "");
        s.add_nodes(4, gib(64, 64));
        std::map<ApplicationId, std::string> jobs;
        std::map<std::string, QueueFigures> published;
        for (int step = 1; step <= 600 && !testing::Test::HasFailure(); ++step, s.now += 100ms) {
          if (jobs.empty() || dice.chance(step < 300 ? 80 : 35)) {
            const std::string queue =
                dice.chance(5) ? "a"
                               : fmt::format("g{}.u{}", dice.between(0, 40), dice.between(0, 9));
            const ApplicationId job = s.submit(queue);
            s.ask(job, dice.between(1, 3), gib(1));
            jobs[job] = "root." + queue;
          } else {
            const auto [job, path] = dice.pick(jobs);
            jobs.erase(job);
            s.scheduler.expire_queue(path);
            s.scheduler.expire_queue(path.substr(0, path.rfind('.')));
            s.finish(job);
          }
          s.scheduler.pass(s.now, SIZE_MAX);
          if (step % 20 != 0) continue;
          s.wait(30s);
          expect_exact_figures(s, published);
        }
      },
      4);
}

TEST(WideTrees, ANewQueueHasItsTwinsGuaranteeForHalfASecond) {
  Scenario s(kWeightedDynamicQueues);
  s.add_nodes(1, gib(9900, 9900));
  for (int user = 1; user < 99; ++user) s.submit(fmt::format("u{}", user));
  s.pass();
  EXPECT_EQ(s.held(s.run("late", 1, gib(1))), 1);
  EXPECT_EQ(s.figures("late").partitions[0].minimum[kMemory], 100 * 1024);
  EXPECT_EQ(s.next_pass, s.now + 500ms);
  s.wait(500ms);
  EXPECT_EQ(s.figures("late").partitions[0].minimum[kMemory], 99 * 1024);
  EXPECT_EQ(s.figures("u1").partitions[0].minimum[kMemory], 99 * 1024);
}

TEST(WideTrees, ApplicationCapsAreExactInASmallTreeAndCloseInALargeOne) {
  const auto plan = plan_from_text(kWeightedDynamicQueues + ".maximum-applications=1000000");
  const PartitionSizes sizes{{"", gib(1 << 20, 1 << 20)}};
  QueueTree tree = plan->tree;
  RecentCaps caps;
  int from_twins = 0;
  for (int user = 0; user < 300; ++user) {
    const size_t leaf = ensure_leaf(*plan, tree, fmt::format("root.u{}", user));
    const int64_t exact = compute_application_caps(*plan, tree, sizes)[leaf].queue;
    const int64_t recent = caps.of(*plan, tree, sizes, leaf).queue;
    EXPECT_LE(std::abs(recent - exact), tree.size() <= 64 ? 0 : exact / 50) << user;
    from_twins += recent != exact ? 1 : 0;
  }
  EXPECT_GT(from_twins, 100);
}

}  // namespace
}  // namespace heddle
