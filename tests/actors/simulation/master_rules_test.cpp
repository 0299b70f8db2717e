#include "messages/hadoop/launch.pb.h"
#include "tests/actors/simulation/master_scenario.h"

namespace heddle {
namespace {

constexpr const char* kOneQueue = "root.queues=default; root.default.capacity=100;";

class MasterRules : public MasterScenario {
 protected:
  // How many containers it gets on a cluster that is full and idle.
  size_t idle_room_for(const char* type, const char* tag, ManagerOptions options = {}) {
    start("yarn.nodemanager.overallocation.general-utilization-threshold=0.9", options);
    submit_master("", [&](wire::MasterSpec::Builder master) {
      master.setType(type);
      master.setTags({tag});
      master.setUnmanaged(true);
    });
    register_master();
    submit("", 8);
    simulation.run_for(1min);
    return allocate({.rows = {{2}}}).getGranted().size();
  }

  void submit_with(const hadoop::pb::LaunchContext& context) {
    const std::string bytes = context.SerializeAsString();
    submit_master("", [&](wire::MasterSpec::Builder master) {
      master.setContext(kj::arrayPtr(bytes.data(), bytes.size()).asBytes());
    });
  }

  static hadoop::pb::LaunchContext with_runtime(const char* runtime) {
    hadoop::pb::LaunchContext context;
    auto* const variable = context.add_environment();
    variable->set_key("YARN_CONTAINER_RUNTIME_TYPE");
    variable->set_value(runtime);
    return context;
  }

  wire::Reason::Reader why() {
    return ask([&](auto out) { to_wire(attempt.application, out.initWhy()); }).getReasons()[0];
  }
  std::string diagnostics() {
    simulation.run_for(1s);
    return report().getDiagnostics();
  }
};

TEST_F(MasterRules, SparkGetsIdleRoom) { EXPECT_EQ(idle_room_for("SPARK", "x"), 2U); }
TEST_F(MasterRules, FlinkDoesNot) { EXPECT_EQ(idle_room_for("Apache Flink", "x"), 0U); }

TEST_F(MasterRules, ATagOptsInToIdleRoom) {
  EXPECT_EQ(idle_room_for("YARN", "heddle.opportunistic=TRUE"), 2U);
}

TEST_F(MasterRules, ATagOptsSparkOutOfIdleRoom) {
  EXPECT_EQ(idle_room_for("SPARK", "heddle.opportunistic=false"), 0U);
}

TEST_F(MasterRules, AListedTypeGetsIdleRoom) {
  const auto listed = options_of("heddle.overallocation.application-types=spark,apache flink");
  EXPECT_EQ(idle_room_for("Apache Flink", "x", listed), 2U);
}

TEST_F(MasterRules, AMasterIsHeldToTheLargestNodeAndATaskWaits) {
  start(kOneQueue);
  const auto limits = call(Message::make<wire::LimitsWanted>()).as<wire::Limits>();
  EXPECT_EQ(amount_of(from_wire(limits.getMaximumAllocation()), kMemoryName), 4096);
  submit_master();
  EXPECT_EQ(amount_of(from_wire(register_master().getMaximumAllocation()), kMemoryName), 4096);
  const Message& reply = call(allocate_of(attempt, 0, {.rows = {{1, 6144}}}));
  ASSERT_EQ(refusal_in(reply), wire::RefusalKind::INVALID_RESOURCES);
  EXPECT_THAT(reply.as<wire::Reply>().getRefusal().getMessage(), HasSubstr("any node has"));
  EXPECT_EQ(status(submit("default", 1, 6144)).getTasksWaiting(), 1U);
}

TEST_F(MasterRules, ARemovedQueueKeepsItsMaximumAllocation) {
  start(std::string(kHalves) + "root.a.maximum-allocation-mb=2048");
  submit_master("a");
  register_master();
  ASSERT_TRUE(reload("root.queues=b; root.b.capacity=100").isWarnings());
  EXPECT_EQ(refusal_in(call(allocate_of(attempt, 0, {.rows = {{1, 3072}}}))),
            wire::RefusalKind::INVALID_RESOURCES);
}

TEST_F(MasterRules, NoAskIsRefusedForItsSizeWhileANodeIsLate) {
  start(kOneQueue);
  submit_master();
  cluster->cut_link(0, 20s);
  cluster->kill_manager(1s);
  simulation.run_for(3s);
  register_master();
  EXPECT_EQ(refusal_in(call(allocate_of(attempt, 0, {.rows = {{1, 6144}}}))), std::nullopt);
}

TEST_F(MasterRules, TheNextAttemptInheritsOnlyWhatWasLaunched) {
  start("");
  submit_master("", [](auto master) { master.setKeepsContainers(true); });
  register_master();
  const uint64_t launched = launch(1).at(0);
  ASSERT_EQ(allocate({.rows = {{1}}}).getGranted().size(), 1U);
  fail_attempt();
  const auto inherited = register_master().getInherited();
  ASSERT_EQ(inherited.size(), 1U);
  EXPECT_EQ(inherited[0].getId(), launched);
  EXPECT_EQ(held(), 2U);
}

TEST_F(MasterRules, ARuntimeThatNoNodeHasFailsTheApplication) {
  start("");
  submit_with(with_runtime("docker"));
  EXPECT_EQ(report().getSummary().getState(), wire::ApplicationState::FAILED);
  EXPECT_THAT(diagnostics(), HasSubstr("OCI images"));
  EXPECT_EQ(starts, 0);
  EXPECT_THAT(cluster->checker().unsettled(), IsEmpty());
  submit_with(with_runtime("default"));
  EXPECT_EQ(starts, 1);
}

TEST_F(MasterRules, SoDoesAnAuxiliaryService) {
  start("");
  hadoop::pb::LaunchContext context;
  context.add_service_data()->set_key("tez_shuffle");
  submit_with(context);
  EXPECT_THAT(diagnostics(), HasSubstr("tez_shuffle"));
  EXPECT_EQ(starts, 0);
}

TEST_F(MasterRules, AListedTypeWaitsForStockNodesAndSaysSo) {
  start("heddle.stock-nodes.application-types=TEZ");
  submit_master("", [](auto master) { master.setType("TEZ"); });
  EXPECT_THAT(diagnostics(), HasSubstr("NodeManager"));
  EXPECT_EQ(starts, 0);
}

TEST_F(MasterRules, AMasterThatNamesNoLabelTakesTheDefaultOfMasters) {
  start("yarn.node-labels.am.default-node-label-expression=CORE");
  submit_master();
  EXPECT_THAT(diagnostics(), HasSubstr("CORE"));
  ask([&](wire::Request::Builder out) {
    out.initLabelHost().setHost(std::string(host_of(cluster->nodes()[1].name)));
    out.getLabelHost().setLabel("CORE");
  });
  simulation.run_for(1s);
  EXPECT_EQ(cluster->machine(1).running_programs(), 1U);
  register_master();
  launch(1);
  EXPECT_EQ(cluster->machine(0).running_programs(), 1U);
}

TEST_F(MasterRules, TheDefaultLabelOfMastersIsOffWithLabelsDisabled) {
  start("yarn.node-labels.am.default-node-label-expression=CORE; yarn.node-labels.enabled=false");
  submit_master();
  simulation.run_for(1s);
  EXPECT_EQ(cluster->machine(0).running_programs() + cluster->machine(1).running_programs(), 1U);
}

TEST_F(MasterRules, TheDiagnosticsFollowWhatAnApplicationWaitsFor) {
  start(kOneQueue);
  submit_master();
  const ApplicationId first = attempt.application;
  submit_master();
  EXPECT_THAT(diagnostics(), HasSubstr("maximum-am-resource-percent"));
  simulation.run_for(5s);
  for (const auto listed : ask([](auto out) { out.setApplications(); }).getApplications())
    EXPECT_NE(listed.getDiagnostics(), "");

  kill(first);
  EXPECT_THAT(diagnostics(), HasSubstr("has not registered"));
  EXPECT_EQ(why().getCode(), "master_unregistered");
  register_master();
  EXPECT_EQ(diagnostics(), "");
  EXPECT_EQ(why().getCode(), "nothing_pending");

  cluster->kill_manager(1s);
  simulation.run_for(3s);
  EXPECT_THAT(why().getMessage(), HasSubstr("registered again"));
}

TEST_F(MasterRules, LongDiagnosticsKeepTheirEnd) {
  start("", options_of("yarn.app.attempt.diagnostics.limit.kc=1"));
  submit_master();
  register_master();
  std::string said;
  for (int i = 0; i < 2000; ++i) said += "é";
  call(master_call(attempt, [&](auto out) { out.initFinish().setDiagnostics(said + "cause"); }));
  EXPECT_THAT(diagnostics(), testing::EndsWith(said.substr(0, 2 * 1019) + "cause"));
  EXPECT_THAT(diagnostics(), testing::Not(HasSubstr(said.substr(0, 2 * 1020))));
}

TEST_F(MasterRules, WhySaysThatAMastersNodeHasNotLaunchedIt) {
  start("");
  for (const size_t node : {0, 1}) cluster->pause_agent(node, 10s);
  submit_master();
  EXPECT_EQ(why().getCode(), "master_starting");
}

TEST_F(MasterRules, AJobOfTasksSaysWhatItWaitsForToo) {
  start("");
  submit("", 8);
  attempt.application = submit("", 1);
  const std::string said = diagnostics();
  EXPECT_EQ(said, why().getMessage().cStr());
}

}  // namespace
}  // namespace heddle
