#include "tests/actors/simulation/master_scenario.h"

namespace heddle {
namespace {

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

TEST_F(MasterScenario, AQueueThatMissedAMoveHearsOfItAfterASecondOne) {
  start(
      "root.queues=a,b,c; root.a.capacity=50; root.b.capacity=25; root.c.capacity=25;"
      "root.a.maximum-applications=1;");
  submit_master("a");
  cluster->manager_host()->post(kAdmin, Address(ActorKind::queue, "root.a"),
                                fault_message(ActorKind::queue, wire::FaultKind::DROP, 500ms));
  for (const char* queue : {"b", "c"}) change([&](auto out) { out.setMove(queue); });
  simulation.run_for(5s);
  submit("a", 1);
  EXPECT_EQ(refusal, "");
}

TEST_F(MasterScenario, RowsThatAreSentAgainDoNotCountTwiceTowardTheLimit) {
  start("");
  submit_master();
  register_master();
  std::deque<std::string> hosts;
  AllocateCall wishes;
  while (hosts.size() <= 100'000)
    wishes.rows.push_back(
        {.count = 1, .place = hosts.emplace_back(std::to_string(hosts.size())).c_str()});
  allocate(wishes);
  EXPECT_EQ(refusal_in(call(allocate_of(attempt, response_id, wishes))), std::nullopt);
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

}  // namespace
}  // namespace heddle
