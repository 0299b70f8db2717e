#include "tests/actors/simulation/master_scenario.h"

namespace heddle {
namespace {

TEST_F(MasterScenario, AnIdFromBeforeASwapIsRefused) {
  start("");
  const ApplicationId foreign{cluster->manager()->epoch().timestamp - 1, 1};
  const auto reply = call(master_submission(foreign, "", [](auto) {})).as<wire::Reply>();
  EXPECT_THAT(reply.getRefusal().getMessage(), HasSubstr("never issued"));
}

TEST_F(MasterScenario, AnExitStatusIsKeptUntilTheMasterHasAcknowledgedIt) {
  start("");
  submit_master();
  register_master();
  const auto ids = launch(2);
  allocate({.releases = {ids[0]}});
  simulation.run_for(1s);
  ASSERT_EQ(allocate().getCompleted().size(), 1U);

  cluster->kill_manager(1s);
  simulation.run_for(10s);
  EXPECT_EQ(refusal_in(call(allocate_of(attempt, response_id, {}))),
            wire::RefusalKind::NOT_REGISTERED);
  register_master();
  const auto again = allocate().getCompleted();
  ASSERT_EQ(again.size(), 1U);
  EXPECT_EQ(again[0].getId(), ids[0]);
  EXPECT_EQ(allocate({.releases = {ids[1]}}).getCompleted().size(), 0U);
  simulation.run_for(1s);
  EXPECT_EQ(running(), 1U);
}

TEST_F(MasterScenario, WhatALateNodeRunsForAKilledApplicationStopsThoughItsNewsIsLost) {
  start("");
  submit_master();
  register_master();
  launch(2);
  cluster->kill_manager(1s);
  for (const size_t node : {0, 1}) cluster->kill_agent(node, 10s);
  simulation.run_for(3s);
  kill(attempt.application);
  simulation.run_for(1s);
  cluster->manager_host()->post(
      kAdmin, address_of(attempt.application),
      fault_message(ActorKind::application, wire::FaultKind::DROP, 20s, "node"));
  simulation.run_for(20s);
  ASSERT_GE(running(), 2U);
  simulation.run_for(2min);
  EXPECT_EQ(running(), 0U);
}

TEST_F(MasterScenario, ALateCopyOfACallFromBeforeARestartIsNotTakenForANewOne) {
  start("");
  submit_master();
  register_master();
  cluster->kill_manager(1s);
  simulation.run_for(3s);
  const auto deliver_old_call = [this] {
    cluster->manager_host()->post(Address(ActorKind::client, "old"),
                                  address_of(attempt.application),
                                  allocate_of(attempt, 0, {.rows = {{4}}}));
    simulation.run_for(100ms);
  };
  deliver_old_call();
  register_master();
  deliver_old_call();
  EXPECT_EQ(allocate({.rows = {{2}}}).getGranted().size(), 2U);
}

TEST_F(MasterScenario, ResourceSecondsAddUpAcrossARestart) {
  start("");
  submit_master();
  register_master();
  launch(1);
  simulation.run_for(50s);
  cluster->kill_manager(1s);
  simulation.run_for(50s);
  kill(attempt.application);
  simulation.run_for(1min);
  const auto usage = ask([](auto out) { out.setApplications(); }).getApplications()[0].getUsage();
  EXPECT_EQ(usage.getContainers(), 0);
  EXPECT_EQ(amount_of(from_wire(usage.getResourceSeconds()), kVcoresName), 200);
  EXPECT_EQ(report().getContainers().size(), 2U);
}

TEST_F(MasterScenario, KeysRollWithNoticeAndSurviveARestart) {
  start("", {.container_key_life = 1h});
  const auto ring = [this] {
    replies.push_back(*cluster->manager()->keys().get());
    return replies.back().as<wire::TokenKeys>().getContainer();
  };
  const int32_t first = ring().getCurrent().getId();
  simulation.run_for(50min);
  cluster->kill_manager(1s);
  simulation.run_for(2s);
  ASSERT_TRUE(ring().hasNext());
  EXPECT_EQ(ring().getCurrent().getId(), first);
  const int32_t second = ring().getNext().getId();
  simulation.run_for(11min);
  EXPECT_EQ(ring().getCurrent().getId(), second);
  EXPECT_EQ(ring().getPrevious().getId(), first);
  EXPECT_FALSE(ring().hasNext());
}

}  // namespace
}  // namespace heddle
