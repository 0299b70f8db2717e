#include "actors/manager/store/store_keys.h"
#include "actors/manager/wire_lists.h"
#include "messages/internal/manager.capnp.h"
#include "tests/actors/simulation/manager_scenario.h"

namespace heddle {
namespace {

constexpr const char* kDynamicQueues =
    "root.queues=a; root.a.capacity=1w; root.auto-queue-creation-v2.enabled=true;";

TEST_F(ManagerScenario, ASubmissionIsAcknowledgedOnlyOnceItIsCommitted) {
  start("");
  fault(ActorKind::store, wire::FaultKind::STALL, 5s);
  const Time began = simulation.now();
  const ApplicationId id = submit("", 1);
  EXPECT_GE(simulation.now() - began, 5s);
  cluster->kill_manager(1s);
  EXPECT_EQ(status(id).getSummary().getTasks(), 1U);
}

TEST_F(ManagerScenario, ARepeatedSubmissionRunsOnceEvenAfterItHasEnded) {
  program.duration = 1s;
  start("");
  const ApplicationId id = submit("", 2);
  for (const Duration wait : {Duration(0s), Duration(1min)}) {
    simulation.run_for(wait);
    EXPECT_TRUE(
        cluster->call_and_wait("ana", submission_of(id, jobs.back())).as<wire::Reply>().isDone());
  }
  simulation.run_for(1min);
  EXPECT_EQ(starts, 2);
}

TEST_F(ManagerScenario, ARepeatedSubmissionIsAcknowledgedThoughItsQueueHasSinceStopped) {
  start(kHalves);
  const ApplicationId id = submit("a", 1);
  reload(std::string(kHalves) + "root.a.state=STOPPED");
  EXPECT_TRUE(
      cluster->call_and_wait("ana", submission_of(id, jobs.back())).as<wire::Reply>().isDone());
  submit("a", 1);
  EXPECT_NE(refusal, "");
}

TEST_F(ManagerScenario, ContainersRunThroughARestartAndAnOutcomeFromTheGapIsKept) {
  program = {10s, 3, 100, 100};
  start("");
  const ApplicationId id = submit("", 2);
  cluster->kill_manager(20s);
  simulation.run_for(30s);
  EXPECT_EQ(starts, 2);
  EXPECT_EQ(status(id).getSummary().getFinalStatus(), wire::FinalStatus::FAILED);
  EXPECT_THAT(status(id).getDiagnostics().cStr(), HasSubstr("2 of 2 tasks failed"));
  EXPECT_EQ(status(id).getContainers()[0].getExitStatus(), 3);
}

TEST_F(ManagerScenario, ASilentNodeTakesNoWorkAndOnceLostItsTasksRunElsewhere) {
  start("", {.node_expiry = 60s});
  const ApplicationId id = submit("", 4);
  ASSERT_EQ(cluster->machine(0).running_programs(), 2U);
  cluster->cut_link(0, 100s);
  simulation.run_for(50s);
  EXPECT_EQ(starts, 4);
  EXPECT_EQ(ask([](auto out) { out.setNodes(); }).getNodes()[0].getState(),
            wire::NodeState::UNHEALTHY);
  simulation.run_for(20s);
  EXPECT_EQ(cluster->machine(1).running_programs(), 4U);
  simulation.run_for(40s);
  EXPECT_EQ(cluster->machine(0).running_programs(), 0U) << "its old containers go when it returns";
  EXPECT_EQ(status(id).getTasksRunning(), 4U);
}

TEST_F(ManagerScenario, NoAskIsRefusedForItsSizeWhileAKnownNodeHasYetToReport) {
  start("");
  submit("", 1, 8192);
  EXPECT_THAT(refusal, HasSubstr("above the maximum allocation, memory-mb=4096"));
  cluster->cut_link(0, 1h);
  cluster->kill_manager(1s);
  submit("", 1, 8192);
  EXPECT_EQ(refusal, "");
  simulation.run_for(1min);
  submit("", 1, 8192);
  EXPECT_NE(refusal, "");
}

TEST_F(ManagerScenario, OnlyItsOwnerOrAnAdministratorKillsAnApplication) {
  start(std::string(kHalves) +
        "yarn.acl.enable=true; yarn.admin.acl=boss; root.acl_administer_queue=\" \"");
  const ApplicationId id = submit("a", 2);
  EXPECT_THAT(kill(id, "bob").getRefusal().getMessage().cStr(), HasSubstr("bob may not kill"));
  EXPECT_TRUE(ask([](auto out) { out.setReload(); }, "bob").isRefusal());
  EXPECT_EQ(running(), 2U);
  EXPECT_TRUE(kill(id, "boss").isDone());
  simulation.run_for(1s);
  EXPECT_EQ(running(), 0U);
  EXPECT_STREQ(status(id).getDiagnostics().cStr(), "Killed by boss.");
  EXPECT_EQ(status(id).getTasksFailed(), 0U);
}

TEST_F(ManagerScenario, AQueuesApplicationLimitHoldsThroughACrashOfTheQueue) {
  start(std::string(kHalves) + "root.a.maximum-applications=2");
  const ApplicationId first = submit("a", 1);
  submit("a", 1);
  fault(ActorKind::queue, wire::FaultKind::CRASH, 1s);
  simulation.run_for(1s);
  submit("a", 1);
  EXPECT_THAT(refusal, HasSubstr("its limit is 2"));
  kill(first);
  submit("a", 1);
  EXPECT_EQ(refusal, "");
}

TEST_F(ManagerScenario, TheClustersApplicationLimitCountsEveryQueue) {
  start(std::string(kHalves) +
        ".maximum-applications=2; root.a.maximum-applications=9; root.b.maximum-applications=9");
  submit("a", 1);
  submit("b", 1);
  submit("a", 1);
  EXPECT_THAT(refusal, HasSubstr("the cluster has 2 applications"));
}

TEST_F(ManagerScenario, TheClustersCountRecoversFromLostMessages) {
  program.duration = 2s;
  start(std::string(kHalves) + ".maximum-applications=2");
  submit("a", 1);
  submit("b", 1);
  cluster->manager_host()->post(kAdmin, kRootQueue,
                                fault_message(ActorKind::queue, wire::FaultKind::DROP, 3s));
  simulation.run_for(15s);
  submit("a", 1);
  EXPECT_EQ(refusal, "");
}

TEST_F(ManagerScenario, TheListLearnsOfAnEndThoughItWasDeafAndTheApplicationCrashed) {
  program.duration = 1s;
  start("");
  submit("", 1);
  fault(ActorKind::metrics, wire::FaultKind::DROP, 5s);
  simulation.run_for(3s);
  fault(ActorKind::application, wire::FaultKind::CRASH, 1s);
  simulation.run_for(1min);
  EXPECT_EQ(ask([](auto out) { out.setApplications(); }).getApplications()[0].getState(),
            wire::ApplicationState::FINISHED);
}

TEST_F(ManagerScenario, TheManagersOwnAccountIsAnAdministrator) {
  start("yarn.admin.acl=boss");
  EXPECT_TRUE(ask([](auto out) { out.setReload(); }, "heddle").isWarnings());
}

TEST_F(ManagerScenario, AQueueMadeForARefusedSubmissionDoesNotUseUpMaxQueues) {
  start(
      "root.queues=a; root.a.capacity=1w; root.auto-queue-creation-v2.enabled=true; "
      "root.auto-queue-creation-v2.max-queues=2");
  submit("root.first", 1, 1 << 20);
  ASSERT_THAT(refusal, HasSubstr("maximum allocation"));
  submit("root.second", 1);
  EXPECT_EQ(refusal, "");
}

TEST_F(ManagerScenario, ALegacyAutomaticLeafTakesJobsWhenItsParentHasNoGuaranteeLeft) {
  start(
      "root.queues=p; root.p.capacity=100; root.p.auto-create-child-queue.enabled=true; "
      "root.p.leaf-queue-template.capacity=50");
  for (const char* queue : {"root.p.one", "root.p.two", "root.p.three"}) {
    submit(queue, 1);
    EXPECT_EQ(refusal, "") << queue;
  }
}

TEST_F(ManagerScenario, AnExcludedHostLeavesAtTheReloadAndItsTasksRunElsewhere) {
  start("");
  submit("", 4);
  ConfigurationSource source = source_from_text("yarn.resourcemanager.nodes.exclude-path=out");
  source.stand_ins["out"] = "node-1\n";
  cluster->rewrite_configuration(load_configuration(source));
  ask([](auto out) { out.setReload(); });
  simulation.run_for(5s);
  EXPECT_EQ(cluster->machine(0).running_programs(), 0U);
  EXPECT_EQ(cluster->machine(1).running_programs(), 4U);
  EXPECT_EQ(ask([](auto out) { out.setNodes(); }).getNodes()[0].getState(),
            wire::NodeState::DECOMMISSIONED);
}

TEST_F(ManagerScenario, ALossThatIsNotCommittedStopsNoContainer) {
  start("", {.node_expiry = 20s});
  submit("", 8);
  fault(ActorKind::store, wire::FaultKind::FAIL, 1h);
  cluster->cut_link(0, 30s);
  simulation.run_for(1min);
  EXPECT_EQ(running(), 8U);
  cluster->kill_manager(1s);
  simulation.run_for(1min);
  EXPECT_EQ(starts, 8);
  EXPECT_EQ(running(), 8U);
}

TEST_F(ManagerScenario, ALossIsCommittedBeforeTheReturnThatFollowsIt) {
  start("", {.node_expiry = 20s});
  submit("", 8);
  fault(ActorKind::store, wire::FaultKind::FAIL, 40s);
  cluster->cut_link(0, 30s);
  simulation.run_for(2min);
  EXPECT_EQ(starts, 12);
  EXPECT_EQ(running(), 8U);
  EXPECT_THAT(cluster->checker().violations(), IsEmpty());
}

TEST_F(ManagerScenario, AManagerThatWasPausedLosesNoNodeForIt) {
  start("", {.node_expiry = 20s});
  submit("", 8);
  cluster->pause_manager(1min);
  for (const size_t node : {0, 1}) cluster->pause_agent(node, 1min);
  simulation.run_for(2min);
  EXPECT_EQ(starts, 8);
  EXPECT_EQ(running(), 8U);
}

TEST_F(ManagerScenario, AWaitCountsFromTheAskThroughAStalledScheduler) {
  start("");
  submit("", 8);
  fault(ActorKind::scheduler, wire::FaultKind::STALL, 30s);
  const ApplicationId id = submit("", 1);
  simulation.run_for(1min);
  EXPECT_EQ(ask([](auto out) { out.setQueues(); }).getQueues()[0].getOldestWaitSince(),
            status(id).getSummary().getSubmittedAt());
}

TEST_F(ManagerScenario, AnApplicationIsKilledAtTheEndOfItsQueuesLifetime) {
  start(std::string(kHalves) + "root.a.maximum-application-lifetime=30");
  const ApplicationId id = submit("a", 1);
  cluster->kill_manager(1s);
  simulation.run_for(29s);
  EXPECT_EQ(running(), 1U);
  simulation.run_for(2s);
  EXPECT_EQ(running(), 0U);
  EXPECT_THAT(status(id).getDiagnostics().cStr(), HasSubstr("lifetime of 30 s"));
}

TEST_F(ManagerScenario, ARemovedQueueDrainsEvenAcrossARestart) {
  start(kHalves);
  const ApplicationId id = submit("b", 2);
  ASSERT_TRUE(reload("root.queues=a; root.a.capacity=100").isWarnings());
  submit("b", 1);
  EXPECT_NE(refusal, "");
  cluster->kill_manager(1s);
  simulation.run_for(1min);
  EXPECT_EQ(running(), 2U);
  EXPECT_THAT(queues(), ElementsAre("root", "root.a", "root.b"));
  kill(id);
  simulation.run_for(10s);
  EXPECT_THAT(queues(), ElementsAre("root", "root.a"));
  EXPECT_EQ(cluster->manager_host()->all_of(ActorKind::queue).size(), 2U);
}

TEST_F(ManagerScenario, ADynamicQueueIsMadeForASubmissionAndExpiresOnceIdle) {
  start(kDynamicQueues);
  const ApplicationId id = submit("root.team.new", 1);
  simulation.run_for(20min);
  EXPECT_THAT(queues(), ElementsAre("root", "root.a", "root.team", "root.team.new"));
  kill(id);
  simulation.run_for(20min);
  EXPECT_THAT(queues(), ElementsAre("root", "root.a"));
}

TEST_F(ManagerScenario, ADynamicQueueThatExpiresOverASilentNodesContainerGoesWithIt) {
  start(kDynamicQueues);
  const ApplicationId id = submit("root.team.new", 1);
  for (const size_t node : {0, 1}) cluster->cut_link(node, 1h);
  kill(id);
  simulation.run_for(7min);
  reload(kDynamicQueues);
  EXPECT_THAT(queues(), ElementsAre("root", "root.a", "root.team", "root.team.new"));
  simulation.run_for(7min);
  EXPECT_THAT(queues(), ElementsAre("root", "root.a"));
}

TEST_F(ManagerScenario, AQueuesPreemptionTotalsLeaveTheStoreWithIt) {
  start(std::string(kDynamicQueues) + kPromptPreemption + "root.a.user-limit-factor=-1;");
  submit("a", 8);
  const auto stored = [this] {
    std::vector<std::string> queues;
    for (const StoredEntry& entry : cluster->stored(store_keys::kPreemption)) {
      const Message record = entry.record<wire::PreemptionRecord>();
      queues.emplace_back(view(record.as<wire::PreemptionRecord>().getQueue()));
    }
    return queues;
  };
  for (const bool by_restart : {false, true}) {
    const ApplicationId id = submit("root.new", 1);
    simulation.run_for(1min);
    kill(id);
    simulation.run_for(1min);
    EXPECT_THAT(stored(), ElementsAre("root.a", "root.new"));
    if (by_restart) cluster->kill_manager(1s);
    simulation.run_for(by_restart ? 10s : 10min);
    EXPECT_THAT(stored(), ElementsAre("root.a"));
  }
}

TEST_F(ManagerScenario, ANodeCannotReleaseAnothersContainer) {
  start("");
  const ApplicationId id = submit("", 1);
  const ContainerId held = cluster->scheduler()->containers_of(id).at(0).id;
  const Address stranger(ActorKind::node, "stranger:1");
  cluster->manager_host()->open_port(stranger, [](const Address&, const Message&) {});
  cluster->manager_host()->post(stranger, kScheduler,
                                Message::make<wire::NodeUpdate>([&](auto out) {
                                  out.getStamp().setGeneration(1);
                                  out.getStamp().setSequence(1);
                                  out.setMember(true);
                                  out.setCapacity(dense_wire(Resources{{1024, 1}}));
                                  out.setReleased({held.value});
                                }));
  simulation.run_for(1s);
  EXPECT_EQ(cluster->scheduler()->partition_sizes().at("")[kMemory], 9 * 1024);
  EXPECT_TRUE(cluster->scheduler()->find(held));
}

TEST_F(ManagerScenario, ReloadTurnsPreemptionOnAndItsRecordSurvivesARestart) {
  start(kHalves);
  const ApplicationId hog = submit("a", 8);
  const ApplicationId starved = submit("b", 3);
  simulation.run_for(1min);
  EXPECT_EQ(status(starved).getTasksRunning(), 0U);
  reload(std::string(kHalves) + kPromptPreemption);
  simulation.run_for(10s);
  EXPECT_THAT(status(hog).getContainers()[7].getDiagnostics().cStr(), HasSubstr("To be preempted"));
  simulation.run_for(9s);
  EXPECT_EQ(status(starved).getTasksRunning(), 3U);
  cluster->kill_manager(1s);
  const auto report = status(hog);
  EXPECT_EQ(report.getPreempted().getOtherContainers(), 3);
  EXPECT_EQ(amount_of(from_wire(report.getPreempted().getResources()), "memory-mb"), 3072);
  EXPECT_EQ(report.getContainers()[7].getExitStatus(), exit_status::kPreempted);
  EXPECT_THAT(report.getContainers()[7].getDiagnostics().cStr(), HasSubstr(to_string(starved)));
  EXPECT_EQ(report.getTasksFailed(), 0U);
}

TEST_F(ManagerScenario, ReloadTurnsOverAllocationOnAndOff) {
  start("");
  submit("", 12);
  simulation.run_for(1min);
  EXPECT_EQ(running(), 8U);
  reload("yarn.nodemanager.overallocation.general-utilization-threshold=0.9");
  simulation.run_for(1min);
  EXPECT_EQ(running(), 12U);
  reload("");
  submit("", 1);
  simulation.run_for(1min);
  EXPECT_EQ(running(), 12U);
}

TEST_F(ManagerScenario, AHostsLabelSurvivesARestart) {
  start("");
  ASSERT_TRUE(ask([](wire::Request::Builder out) {
                out.initLabelHost().setHost("node-1");
                out.getLabelHost().setLabel("gpu");
              }).isDone());
  cluster->kill_manager(1s);
  simulation.run_for(5s);
  submit("", 8);
  EXPECT_EQ(cluster->machine(0).running_programs(), 0U);
  EXPECT_EQ(cluster->machine(1).running_programs(), 4U);
}

TEST_F(ManagerScenario, ASettledApplicationHasAnActorOnlyWhileItIsAskedAbout) {
  program.duration = 1s;
  start("");
  const ApplicationId id = submit("", 1);
  simulation.run_for(10s);
  EXPECT_EQ(status(id).getTasksSucceeded(), 1U);
  EXPECT_THAT(cluster->manager_host()->all_of(ActorKind::application), ElementsAre(address_of(id)));
  simulation.run_for(200ms);
  EXPECT_THAT(cluster->manager_host()->all_of(ActorKind::application), IsEmpty());
}

TEST_F(ManagerScenario, ASettledApplicationsVersionOutlivesItsActorAndALargeOneStaysLonger) {
  program.duration = 1s;
  start("");
  const ApplicationId id = submit("", 200);
  simulation.run_for(5min);
  const uint64_t version = status(id).getVersion();
  simulation.run_for(500ms);
  EXPECT_THAT(cluster->manager_host()->all_of(ActorKind::application), ElementsAre(address_of(id)));
  simulation.run_for(1s);
  EXPECT_THAT(cluster->manager_host()->all_of(ActorKind::application), IsEmpty());
  EXPECT_EQ(status(id).getVersion(), version);
}

TEST_F(ManagerScenario, TheHistoryKeepsOnlyTheNewestApplications) {
  program.duration = 1s;
  start("", {.most_completed_applications = 2});
  std::vector<ApplicationId> ids;
  for (int job = 0; job < 4; ++job) {
    ids.push_back(submit("", 1));
    simulation.run_for(10s);
    if (job == 2) cluster->kill_manager(1s);
  }
  EXPECT_EQ(ask([](auto out) { out.setApplications(); }).getApplications().size(), 2U);
  EXPECT_THAT(status_reply(ids[1]).getRefusal().getMessage().cStr(), HasSubstr("there is no"));
  EXPECT_EQ(status(ids[2]).getTasksSucceeded(), 1U);
}

TEST_F(ManagerScenario, AStalledSchedulersBacklogIsBoundedAndWhyStillAnswers) {
  start("");
  fault(ActorKind::scheduler, wire::FaultKind::STALL, 30s);
  ApplicationId id;
  for (int job = 0; job < 50; ++job) id = submit("", 1);
  EXPECT_THAT(cluster->manager_host()->mailbox_depth(ActorKind::scheduler),
              testing::AllOf(testing::Gt(0), testing::Lt(10)));
  EXPECT_STREQ(ask([&](auto out) { to_wire(id, out.initWhy()); }).getReasons()[0].getCode().cStr(),
               "scheduler_busy");
  simulation.run_for(30s);
  EXPECT_EQ(running(), 8U);
  kill(id);
  EXPECT_STREQ(ask([&](auto out) { to_wire(id, out.initWhy()); }).getReasons()[0].getCode().cStr(),
               "ended");
}

TEST_F(ManagerScenario, TheAgreementCheckNoticesALedgerThatIsWrong) {
  start("");
  const std::array ids{submit("", 2)};
  EXPECT_THAT(find_disagreements(*cluster, {}, ids), IsEmpty());
  cluster->scheduler()->release(cluster->scheduler()->containers_of(ids[0])[0].id);
  EXPECT_THAT(find_disagreements(*cluster, {}, ids),
              testing::Contains(HasSubstr("not in the ledger")));
}

}  // namespace
}  // namespace heddle
