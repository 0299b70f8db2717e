#include "tests/actors/simulation/master_scenario.h"

namespace heddle {
namespace {

TEST_F(MasterScenario, ContainersAreGrantedInTheCallThatAsksAndOnlyOnce) {
  start("");
  submit_master();
  EXPECT_EQ(report().getSummary().getState(), wire::ApplicationState::ACCEPTED);
  EXPECT_EQ(amount_of(from_wire(register_master().getMaximumAllocation()), kMemoryName), 4096);
  EXPECT_EQ(report().getSummary().getState(), wire::ApplicationState::RUNNING);

  const auto allocation = allocate({.rows = {{.count = 3, .request_id = 7}}});
  ASSERT_EQ(allocation.getGranted().size(), 3U);
  EXPECT_EQ(allocation.getGranted()[0].getRequestId(), 7);
  EXPECT_EQ(allocation.getNodes(), 2);
  // 8 GiB, less the master and the three.
  EXPECT_EQ(amount_of(from_wire(allocation.getHeadroom()), kMemoryName), 4096);
  simulation.run_for(5s);
  EXPECT_EQ(allocate().getGranted().size(), 0U);
}

TEST_F(MasterScenario, ARepeatedCallGetsTheSameReplyAndAnyOtherIdIsRefused) {
  start("");
  submit_master();
  EXPECT_EQ(refusal_in(call(allocate_of(attempt, 0, {}))), wire::RefusalKind::NOT_REGISTERED);
  register_master();
  EXPECT_EQ(refusal_in(call(registration_of(attempt))), wire::RefusalKind::OUT_OF_TURN);
  const uint64_t first = allocate({.rows = {{1}}}).getGranted()[0].getId();
  EXPECT_EQ(
      call(allocate_of(attempt, 0, {.rows = {{1}}})).as<wire::Allocation>().getGranted()[0].getId(),
      first);
  EXPECT_EQ(refusal_in(call(allocate_of(attempt, 5, {}))), wire::RefusalKind::OUT_OF_TURN);
  EXPECT_EQ(held(), 2U);
}

TEST_F(MasterScenario, ACallWithOneImpossibleRowChangesNothing) {
  start("");
  submit_master();
  register_master();
  EXPECT_EQ(refusal_in(call(allocate_of(attempt, 0, {.rows = {{2}, {1, 5000}}}))),
            wire::RefusalKind::INVALID_RESOURCES);
  simulation.run_for(1s);
  EXPECT_EQ(allocate().getGranted().size(), 0U);
}

TEST_F(MasterScenario, ACountThatCrossesItsGrantsIsNotServedTwice) {
  program.duration = 10s;
  start("");
  submit_master();
  register_master();
  submit("", 7);
  EXPECT_EQ(allocate({.rows = {{2}}}).getGranted().size(), 0U);
  simulation.run_for(15s);
  // The master has not seen the two, and now wants three in all.
  EXPECT_EQ(allocate({.rows = {{3}}}).getGranted().size(), 3U);
  simulation.run_for(5s);
  EXPECT_EQ(held(), 4U);
}

TEST_F(MasterScenario, StrictRowsAndTheBlacklistDecideTheNode) {
  start("");
  submit_master("", [](auto master) { master.setUnmanaged(true); });
  register_master();
  const std::string first(host_of(cluster->nodes()[0].name));
  const auto strict = allocate(
      {.rows = {
           {2, 1024, first.c_str()}, {2, 1024, "/default-rack", false}, {2, 1024, "*", false}}});
  ASSERT_EQ(strict.getGranted().size(), 2U);
  for (const auto granted : strict.getGranted()) EXPECT_EQ(host_of(view(granted.getNode())), first);
  const auto elsewhere = allocate({.rows = {{6}}, .blacklist = {first}});
  ASSERT_EQ(elsewhere.getGranted().size(), 4U);
  for (const auto granted : elsewhere.getGranted())
    EXPECT_NE(host_of(view(granted.getNode())), first);
}

TEST_F(MasterScenario, AContainerThatIsNotLaunchedExpiresAndALaunchedOneStays) {
  start("", {.launch_expiry = 10s});
  submit_master();
  register_master();
  launch(1);
  const uint64_t idle = allocate({.rows = {{1}}}).getGranted()[0].getId();
  simulation.run_for(15s);
  const auto completed = allocate().getCompleted();
  ASSERT_EQ(completed.size(), 1U);
  EXPECT_EQ(completed[0].getId(), idle);
  EXPECT_THAT(completed[0].getDiagnostics(), HasSubstr("expired"));
  EXPECT_EQ(running(), 2U);
  EXPECT_EQ(held(), 2U);
}

TEST_F(MasterScenario, EvictionsLookLikePreemptionsAndTwoOfThemEndOpportunisticGrants) {
  start("yarn.nodemanager.overallocation.general-utilization-threshold=0.9");
  submit("", 8);
  submit_master("", [](auto master) {
    master.setType("SPARK");
    master.setUnmanaged(true);
  });
  register_master();
  simulation.run_for(10s);
  ASSERT_THAT(launch(2), SizeIs(2));
  for (const size_t node : {0, 1}) cluster->machine(node).set_memory_pressure(true, 4096);
  simulation.run_for(3s);
  for (const size_t node : {0, 1}) cluster->machine(node).set_memory_pressure(false);
  simulation.run_for(1min);
  const auto after = allocate({.rows = {{2}}});
  ASSERT_EQ(after.getCompleted().size(), 2U);
  EXPECT_EQ(after.getCompleted()[0].getExitStatus(), exit_status::kPreempted);
  EXPECT_EQ(report().getContainers()[0].getExitStatus(), exit_status::kEvicted);
  EXPECT_EQ(after.getGranted().size(), 0U);
}

TEST_F(MasterScenario, AMasterHearsOfALostNodeAndOfItsContainers) {
  start("", {.node_expiry = 10s});
  submit_master("", [](auto master) { master.setUnmanaged(true); });
  register_master();
  launch(8);
  cluster->cut_link(0, 1h);
  simulation.run_for(20s);
  const auto news = allocate();
  EXPECT_EQ(news.getCompleted().size(), 4U);
  ASSERT_EQ(news.getNodeChanges().size(), 1U);
  EXPECT_EQ(news.getNodeChanges()[0].getState(), wire::NodeState::LOST);
  EXPECT_EQ(news.getNodes(), 1);
}

TEST_F(MasterScenario, MapReduceWaitsForANodeWithItsShuffleAndSaysSo) {
  start("");
  submit_master("", [](auto master) { master.setType("MapReduce"); });
  EXPECT_EQ(held(), 0U);
  const auto reasons =
      ask([this](auto out) { to_wire(attempt.application, out.initWhy()); }).getReasons();
  EXPECT_THAT(reasons[0].getMessage(), HasSubstr("mapreduce_shuffle"));

  submit_master("", [](auto master) {
    master.setType("MapReduce");
    master.setUnmanaged(true);
  });
  register_master();
  EXPECT_EQ(allocate().getNodes(), 0);
}

TEST_F(MasterScenario, ManyApplicationsShareOneBoundOnFinishedContainers) {
  start("");
  for (int others = 0; others < 800; ++others) {
    submit_master("", [](auto master) { master.setUnmanaged(true); });
  }
  register_master();
  for (int round = 0; round < 20; ++round) {
    const std::vector<uint64_t> ids = launch(8);
    ASSERT_THAT(ids, SizeIs(8));
    allocate({.releases = ids});
    simulation.run_for(5s);
  }
  allocate();
  allocate();
  EXPECT_EQ(report().getContainers().size(), 125U);
}

}  // namespace
}  // namespace heddle
