#include "tests/simulation/manager_scenario.h"
#include "tests/simulation/master_calls.h"

namespace heddle {
namespace {

using testing::SizeIs;

constexpr const char* kRoomForMasters = ".maximum-am-resource-percent=1;";

class MasterScenario : public ManagerScenario {
 protected:
  const Message& call(Message request, const char* user = "ana") {
    replies.push_back(cluster->call_and_wait(user, std::move(request)));
    if (!replies.back()) throw std::runtime_error("no reply");
    return replies.back();
  }

  static std::optional<wire::RefusalKind> refusal_in(const Message& reply) {
    if (reply.type() != kType<wire::Reply> || !reply.as<wire::Reply>().isRefusal())
      return std::nullopt;
    return reply.as<wire::Reply>().getRefusal().getKind();
  }

  void submit_master(
      const char* queue = "",
      const std::function<void(wire::MasterSpec::Builder)>& fill = [](auto) {}) {
    attempt = {from_wire(ask([](auto out) { out.setNewApplication(); }).getApplicationId())};
    ASSERT_EQ(refusal_in(call(master_submission(attempt.application, queue, fill))), std::nullopt);
    simulation.run_for(100ms);
  }

  wire::MasterTerms::Reader register_master() {
    response_id = 0;
    return call(registration_of(attempt)).as<wire::MasterTerms>();
  }

  wire::Allocation::Reader allocate(const AllocateCall& what = {}) {
    const auto allocation = call(allocate_of(attempt, response_id, what)).as<wire::Allocation>();
    response_id = allocation.getResponseId();
    return allocation;
  }

  std::vector<uint64_t> launch(int32_t count) {
    std::vector<uint64_t> ids;
    for (const auto granted : allocate({.rows = {{count}}}).getGranted()) {
      start_on_agent(*cluster, attempt.application, cluster->environment()->timestamp, granted);
      ids.push_back(granted.getId());
    }
    simulation.run_for(100ms);
    return ids;
  }

  template <class Fill>
  const Message& change(Fill fill, const char* user = "ana") {
    return call(Message::make<wire::ApplicationChange>([&](wire::ApplicationChange::Builder out) {
                  to_wire(attempt.application, out.initApplication());
                  fill(out);
                }),
                user);
  }

  void fail_attempt() {
    change([this](auto out) { out.setFailAttempt(attempt.number); });
    ++attempt.number;
    simulation.run_for(1s);
  }

  wire::ApplicationReport::Reader report() { return status(attempt.application); }
  size_t held() { return cluster->scheduler()->containers_of(attempt.application).size(); }

  AttemptId attempt;
  int32_t response_id = 0;
};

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

TEST_F(MasterScenario, AnIdFromBeforeASwapIsRefused) {
  start("");
  const ApplicationId foreign{cluster->environment()->timestamp - 1, 1};
  const auto reply = call(master_submission(foreign, "", [](auto) {})).as<wire::Reply>();
  EXPECT_THAT(reply.getRefusal().getMessage(), HasSubstr("never issued"));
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
  cluster->manager_host()->post(kAdmin, address_of(attempt.application),
                                Message::make<wire::Fault>([](auto out) {
                                  out.setKind(wire::FaultKind::DROP);
                                  out.setTarget("application");
                                  out.setSender("node");
                                  out.setDurationMicros(Duration(20s).count());
                                }));
  simulation.run_for(20s);
  ASSERT_GE(running(), 2U);
  simulation.run_for(2min);
  EXPECT_EQ(running(), 0U);
}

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

TEST_F(MasterScenario, EvictionsLookLikePreemptionsAndTwoOfThemEndOpportunisticGrants) {
  start("yarn.nodemanager.overallocation.general-utilization-threshold=0.9");
  submit("", 8);
  submit_master("", [](auto master) { master.setUnmanaged(true); });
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
  EXPECT_EQ(allocate().getDoomed().size(), 3U);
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

TEST_F(MasterScenario, AMovedApplicationTakesItsContainersAndItsPlaceAlong) {
  start(std::string(kHalves) + kRoomForMasters + "root.a.maximum-applications=1;");
  submit_master("a");
  register_master();
  launch(2);
  EXPECT_TRUE(refusal_in(change([](auto out) { out.setMove("nowhere"); })));
  EXPECT_EQ(change([](auto out) { out.setMove("b"); })
                .as<wire::Reply>()
                .getApplication()
                .getSummary()
                .getQueue(),
            "root.b");
  simulation.run_for(2s);
  const auto used = ask([](auto out) { out.setQueues(); }).getQueues();
  EXPECT_EQ(used[1].getPartitions()[0].getContainers(), 0);
  EXPECT_EQ(used[2].getPartitions()[0].getContainers(), 3);
  submit("a", 1);
  EXPECT_EQ(refusal, "");
  EXPECT_TRUE(refusal_in(change([](auto out) { out.setMove("a"); })));
}

TEST_F(MasterScenario, ARaisedPriorityIsServedFirst) {
  program.duration = 10s;
  start(
      std::string("root.queues=a; root.a.capacity=100; yarn.cluster.max-application-priority=5;") +
      kRoomForMasters);
  submit("a", 100);
  submit_master("a");
  simulation.run_for(15s);
  EXPECT_EQ(held(), 0U);
  change([](auto out) { out.setPriority(9); });
  EXPECT_EQ(report().getSummary().getPriority(), 5);
  simulation.run_for(10s);
  EXPECT_EQ(held(), 1U);
}

TEST_F(MasterScenario, AnApplicationsOwnListSaysWhoElseMayKillIt) {
  start(
      "yarn.acl.enable=true; yarn.admin.acl=root; root.queues=a; root.a.capacity=100;"
      "root.acl_administer_queue=root");
  submit_master("a", [](auto master) { master.setModifiers("ben"); });
  EXPECT_EQ(refusal_in(change([](auto out) { out.setKill(""); }, "eve")),
            wire::RefusalKind::FORBIDDEN);
  EXPECT_EQ(refusal_in(change([](auto out) { out.setKill("Too slow."); }, "ben")), std::nullopt);
  EXPECT_EQ(report().getDiagnostics(), "Killed by ben. Too slow.");
}

TEST_F(MasterScenario, AMasterHearsOfALostNodeAndOfItsContainers) {
  start("", {.node_expiry = 10s});
  submit_master("", [](auto master) { master.setUnmanaged(true); });
  register_master();
  launch(8);
  cluster->cut_link(0, 1h);
  simulation.run_for(20s);
  EXPECT_EQ(allocate().getCompleted().size(), 4U);
  simulation.run_for(1s);
  const auto later = allocate();
  ASSERT_EQ(later.getNodeChanges().size(), 1U);
  EXPECT_EQ(later.getNodeChanges()[0].getState(), wire::NodeState::LOST);
  EXPECT_EQ(later.getNodes(), 1);
}

TEST_F(MasterScenario, MapReduceWaitsForAStockNodeAndSaysSo) {
  start("");
  submit_master("", [](auto master) { master.setType("MapReduce"); });
  EXPECT_EQ(held(), 0U);
  const auto reasons =
      ask([this](auto out) { to_wire(attempt.application, out.initWhy()); }).getReasons();
  EXPECT_THAT(reasons[0].getMessage(), HasSubstr("stock NodeManager"));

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
    replies.push_back(*cluster->environment()->keys());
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
