#include "tests/actors/simulation/master_scenario.h"

namespace heddle {
namespace {

TEST_F(MasterScenario, ASilentMasterUsesUpItsAttempts) {
  start("", {.master_expiry = 10s});
  submit_master();
  simulation.run_for(15s);
  EXPECT_EQ(report().getAttempts().size(), 2U);
  EXPECT_EQ(refusal_in(call(registration_of(attempt))), wire::RefusalKind::NO_SUCH_ATTEMPT);
  simulation.run_for(10s);
  EXPECT_EQ(report().getSummary().getState(), wire::ApplicationState::FAILED);
  EXPECT_THAT(report().getDiagnostics(), HasSubstr("failed 2 times"));
  EXPECT_EQ(running(), 0U);
}

TEST_F(MasterScenario, AMasterThatFallsSilentWithItsNodeUsesNoAttempt) {
  start("", {.node_expiry = 1min, .master_expiry = 1min});
  submit_master("", [](auto master) { master.setMaxAttempts(1); });
  register_master();
  simulation.run_for(3s);
  cluster->cut_link(cluster->machine(0).running_programs() == 1 ? 0 : 1, 1h);
  simulation.run_for(70s);
  EXPECT_EQ(report().getSummary().getState(), wire::ApplicationState::ACCEPTED);
  EXPECT_EQ(report().getAttempts().size(), 2U);
}

TEST_F(MasterScenario, ARegistrationThatWasGivenUpOnCanBeMadeAgain) {
  start("");
  submit_master();
  fault(ActorKind::store, wire::FaultKind::STALL, 20s);
  cluster->manager_host()->post(Address(ActorKind::client, "gone"), address_of(attempt.application),
                                registration_of(attempt));
  simulation.run_for(30s);
  EXPECT_EQ(register_master().getUser(), "ana");
}

TEST_F(MasterScenario, ALateCopyOfARegistrationAfterARestartOnlyMakesTheMasterRegisterAgain) {
  start("");
  submit_master();
  register_master();
  allocate();
  cluster->kill_manager(1s);
  simulation.run_for(5s);
  cluster->manager_host()->post(Address(ActorKind::client, "gone"), address_of(attempt.application),
                                registration_of(attempt));
  simulation.run_for(1s);
  EXPECT_EQ(refusal_in(call(allocate_of(attempt, response_id, {}))),
            wire::RefusalKind::NOT_REGISTERED);
  register_master();
  EXPECT_EQ(allocate({.rows = {{1}}}).getGranted().size(), 1U);
}

TEST_F(MasterScenario, OnlyTheLastHundredAttemptsAreReported) {
  start("");
  submit_master("", [](auto master) { master.setFailureWindowMicros(1); });
  while (attempt.number < 120) fail_attempt();
  cluster->kill_manager(1s);
  simulation.run_for(5s);
  const auto attempts = report().getAttempts();
  ASSERT_EQ(attempts.size(), 100U);
  EXPECT_EQ(attempts[0].getNumber(), 21U);
  EXPECT_EQ(attempts[0].getDiagnostics(), "Failed by ana.");
  EXPECT_EQ(attempts[99].getNumber(), 120U);
}

TEST_F(MasterScenario, WhatAMasterStillHoldsAfterItsFarewellCanBePreempted) {
  start(std::string(kHalves) + kPromptPreemption);
  submit_master("a");
  register_master();
  ASSERT_THAT(launch(7), SizeIs(7));
  call(farewell_of(attempt, wire::FinalStatus::SUCCEEDED));
  const ApplicationId other = submit("b", 4);
  simulation.run_for(30s);
  EXPECT_EQ(status(other).getTasksRunning(), 4U);
  EXPECT_EQ(report().getPreempted().getOtherContainers(), 4);
}

TEST_F(MasterScenario, FailuresOutsideTheWindowAreForgiven) {
  start("");
  submit_master("", [](auto master) { master.setFailureWindowMicros(Duration(5s).count()); });
  for (int round = 0; round < 3; ++round) {
    fail_attempt();
    simulation.run_for(5s);
  }
  fail_attempt();
  EXPECT_EQ(report().getSummary().getState(), wire::ApplicationState::ACCEPTED);
  fail_attempt();
  EXPECT_EQ(report().getSummary().getState(), wire::ApplicationState::FAILED);
}

TEST_F(MasterScenario, ContainersOutliveTheirAttemptOnlyIfItWasAskedFor) {
  start("");
  for (const bool keeps : {false, true}) {
    submit_master("", [keeps](auto master) { master.setKeepsContainers(keeps); });
    register_master();
    launch(2);
    fail_attempt();
    EXPECT_EQ(register_master().getInherited().size(), keeps ? 2U : 0U);
    EXPECT_EQ(running(), keeps ? 3U : 1U);
    kill(attempt.application);
  }
}

TEST_F(MasterScenario, KeptContainersThatKeepTheNextMasterOutGoAfterAnExpiryInterval) {
  start("root.queues=a,b; root.a.capacity=25; root.b.capacity=75;", {.master_expiry = 10s});
  submit_master("a", [](auto master) { master.setKeepsContainers(true); });
  register_master();
  // It takes its user past the limit of 2 GiB.
  const auto granted = allocate({.rows = {{1, 3072}}}).getGranted();
  ASSERT_EQ(granted.size(), 1U);
  start_on_agent(*cluster, attempt.application, cluster->manager()->epoch().timestamp, granted[0]);
  simulation.run_for(100ms);
  fail_attempt();
  simulation.run_for(8s);
  EXPECT_EQ(refusal_in(call(registration_of(attempt))), wire::RefusalKind::NO_SUCH_ATTEMPT);
  EXPECT_EQ(running(), 1U);
  simulation.run_for(4s);
  EXPECT_EQ(register_master().getInherited().size(), 0U);
  EXPECT_EQ(held(), 1U);
}

TEST_F(MasterScenario, AMasterMayTidyUpAfterItsFarewellButCannotUndoAKill) {
  start("", {.master_expiry = 10s});
  submit_master();
  register_master();
  launch(1);
  call(farewell_of(attempt, wire::FinalStatus::FAILED));
  EXPECT_EQ(report().getSummary().getState(), wire::ApplicationState::FINISHED);
  EXPECT_EQ(report().getSummary().getFinalStatus(), wire::FinalStatus::FAILED);
  simulation.run_for(5s);
  EXPECT_EQ(running(), 2U);
  simulation.run_for(10s);
  EXPECT_EQ(running(), 0U);

  submit_master();
  register_master();
  kill(attempt.application);
  EXPECT_EQ(refusal_in(call(farewell_of(attempt, wire::FinalStatus::FAILED))), std::nullopt);
  EXPECT_EQ(report().getSummary().getFinalStatus(), wire::FinalStatus::KILLED);
  EXPECT_EQ(report().getAttempts()[0].getState(), wire::AttemptState::KILLED);
}

// The sequence of YARN's own test: three containers, the master, then three more.
TEST_F(MasterScenario, PreemptionIsCountedByAttemptAndAPreemptedMasterUsesNoAttempt) {
  start(std::string("root.queues=a,b; root.a.capacity=0; root.b.capacity=100; "
                    "root.a.maximum-applications=9;") +
        kRoomForMasters + kPromptPreemption +
        "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=4000;");
  const auto figures = [](wire::Preempted::Reader preempted) {
    return std::tuple(amount_of(from_wire(preempted.getResources()), kMemoryName),
                      preempted.getMasterContainers(), preempted.getOtherContainers());
  };
  submit_master("a", [](auto master) { master.setMaxAttempts(1); });
  register_master();
  ASSERT_THAT(launch(3), SizeIs(3));
  const ApplicationId first = submit("b", 7);
  simulation.run_for(3500ms);
  EXPECT_EQ(allocate().getToBePreempted().size(), 3U);
  simulation.run_for(10s);
  const auto victims = allocate().getCompleted();
  ASSERT_EQ(victims.size(), 3U);
  EXPECT_EQ(victims[0].getExitStatus(), exit_status::kPreempted);
  EXPECT_THAT(victims[0].getDiagnostics(), HasSubstr(to_string(first)));
  EXPECT_EQ(figures(report().getPreempted()), std::tuple(3072, 0, 3));

  const ApplicationId second = submit("b", 1);
  simulation.run_for(15s);
  EXPECT_EQ(report().getSummary().getState(), wire::ApplicationState::ACCEPTED);
  EXPECT_EQ(figures(report().getPreempted()), std::tuple(4096, 1, 3));
  EXPECT_EQ(figures(report().getAttempts()[1].getPreempted()), std::tuple(0, 0, 0));

  kill(first);
  kill(second);
  simulation.run_for(1s);
  attempt.number = 2;
  register_master();
  ASSERT_THAT(launch(3), SizeIs(3));
  submit("b", 7);
  simulation.run_for(15s);
  for (int restarts = 0; restarts < 2; ++restarts) {
    EXPECT_EQ(figures(report().getPreempted()), std::tuple(7168, 1, 6));
    EXPECT_EQ(figures(report().getAttempts()[0].getPreempted()), std::tuple(4096, 1, 3));
    EXPECT_EQ(figures(report().getAttempts()[1].getPreempted()), std::tuple(3072, 0, 3));
    cluster->kill_manager(1s);
    simulation.run_for(10s);
  }
  register_master();
  EXPECT_EQ(allocate().getCompleted().size(), 3U);
}

}  // namespace
}  // namespace heddle
