#include "tests/actors/simulation/master_scenario.h"

namespace heddle {
namespace {

// Nodes of four tasks each, of which the first few fail every task at once.
class BadNodes : public ManagerScenario {
 protected:
  void start_with(size_t nodes, size_t bad, Duration task_takes) {
    runs.resize(nodes);
    cluster.emplace(
        simulation,
        ClusterSetup{.configuration = load_configuration(source_from_text("")),
                     .nodes = like_nodes(nodes, {{"memory-mb", 4096}, {"vcores", 4}}),
                     .programs =
                         [=, this](ApplicationId id, uint32_t task) {
                           const bool fails = node_of(id, task) < bad;
                           return SimulatedProgram{fails ? 10ms : task_takes, fails ? 1 : 0};
                         },
                     .on_program = [this](size_t node,
                                          const auto& record) { runs[node] += record.running(); }});
    simulation.run_for(1s);
  }

  // Where the task is being started.
  size_t node_of(ApplicationId id, uint32_t task) {
    for (size_t node = 0;; ++node) {
      for (const auto& [container, record] : cluster->machine(node).records().containers) {
        if (record.application == id && record.task_index == task && !record.finished())
          return node;
      }
    }
  }

  ApplicationId run(uint32_t tasks, uint32_t retries) {
    const auto id = from_wire(ask([](auto out) { out.setNewApplication(); }).getApplicationId());
    const TraceApplication job{
        "job",
        "ana",
        "",
        {},
        {{.count = tasks, .resources = {{"memory-mb", 1024}, {"vcores", 1}}}}};
    ask([&](wire::Request::Builder out) {
      out.setSubmit(submission_of(id, job).as<wire::Request>().getSubmit());
      out.getSubmit().getJob().setRetries(retries);
    });
    return id;
  }

  wire::ApplicationReport::Reader outcome(ApplicationId id) {
    simulation.run_until([&] { return !cluster->checker().is_live(id); }, 24h);
    return status(id);
  }

  std::vector<int> runs;  // By node.
};

TEST_F(BadNodes, OneOfThreeFailsNoTaskThatHasARetry) {
  start_with(3, 1, 2s);
  EXPECT_EQ(outcome(run(40, 1)).getTasksSucceeded(), 40U);
  EXPECT_LE(runs[0], 16);
}

TEST_F(BadNodes, ARetryWaitsForLongTasksToLeaveAGoodNode) {
  start_with(2, 1, 1h);
  EXPECT_EQ(outcome(run(12, 1)).getTasksSucceeded(), 12U);
}

TEST_F(BadNodes, ARetryAvoidsEveryNodeOnWhichItFailed) {
  start_with(4, 3, 2s);
  // Many times, as a grant may cross the news of a failure.
  for (int job = 0; job < 20; ++job) ASSERT_EQ(outcome(run(16, 3)).getTasksSucceeded(), 16U);
}

TEST_F(BadNodes, MoreOfThemThanThereAreVariantsAreStillAvoided) {
  start_with(50, 40, 2s);
  EXPECT_EQ(outcome(run(200, 40)).getTasksSucceeded(), 200U);
}

TEST_F(BadNodes, AJobWithoutRetriesLosesFewTasksToOne) {
  start_with(3, 1, 2s);
  EXPECT_LE(outcome(run(400, 0)).getTasksFailed(), 16U);
}

TEST_F(BadNodes, TheOnlyNodeTakesTheRetriesAtOnce) {
  start_with(1, 1, 2s);
  const ApplicationId id = run(2, 3);
  simulation.run_for(2s);
  EXPECT_EQ(status(id).getTasksFailed(), 2U);
  EXPECT_EQ(runs[0], 8);
}

TEST_F(BadNodes, TheyAreStillAvoidedAfterARestart) {
  start_with(2, 1, 1min);
  const ApplicationId id = run(12, 1);
  simulation.run_for(5s);
  const int before = runs[0];
  cluster->kill_manager(1s);
  EXPECT_EQ(outcome(id).getTasksSucceeded(), 12U);
  EXPECT_EQ(runs[0], before);
}

class MasterRetry : public MasterScenario {
 protected:
  // With `pack`, a second master would go to the node of the first.
  bool moves_with(const std::string& settings) {
    start("heddle.placement.node-choice=pack", options_of(settings));
    submit_master();
    register_master();
    const std::string first = report().getSummary().getAttempt().getMasterNode();
    fail_attempt();
    const std::string second = report().getSummary().getAttempt().getMasterNode();
    EXPECT_NE(second, "");
    return second != first;
  }
};

const std::string kBlacklisting = "yarn.resourcemanager.am-scheduling.node-blacklisting-enabled=";
const std::string kThreshold =
    "true; yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold=";

TEST_F(MasterRetry, GoesToAnotherNode) { EXPECT_TRUE(moves_with("")); }

TEST_F(MasterRetry, GoesAnywhereWithBlacklistingOff) {
  EXPECT_FALSE(moves_with(kBlacklisting + "false"));
}

TEST_F(MasterRetry, GoesToAnotherNodeBelowTheThreshold) {
  EXPECT_TRUE(moves_with(kBlacklisting + kThreshold + "0.6"));
}

TEST_F(MasterRetry, GoesAnywhereFromTheThresholdOn) {
  EXPECT_FALSE(moves_with(kBlacklisting + kThreshold + "0.5"));
}

}  // namespace
}  // namespace heddle
