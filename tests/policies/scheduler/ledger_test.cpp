#include "tests/policies/scheduler/scenario.h"

namespace heddle {
namespace {

std::vector<std::string> paths_of(const QueueChanges& changes) {
  std::vector<std::string> paths;
  paths.reserve(changes.changed.size());
  for (const QueueFigures& queue : changes.changed) paths.push_back(queue.path);
  return paths;
}

TEST(Releases, CountOnceHoweverOftenTheyComeAndAreSeenAtOnce) {
  Scenario s(kOneQueue);
  s.add_nodes(10, gib(10));
  const auto application = s.run("a", 100, gib(1));
  const std::vector<Container> held = s.scheduler.containers_of(application);
  for (size_t number = 0; number < 75; ++number) {
    for (const size_t again : {number, number, number / 2}) s.scheduler.release(held[again].id);
    s.scheduler.release(ContainerId{number});
  }
  EXPECT_FALSE(s.scheduler.find(held[74].id));
  EXPECT_EQ(s.held(application), 25);
  EXPECT_EQ(s.scheduler.audit(), std::vector<std::string>{});
}

TEST(Asks, OneThatCrossesAGrantIsNotServedTwice) {
  Scenario s(kOneQueue);
  s.add_nodes(1, gib(8));
  const auto application = s.submit("a");
  Ask ask = s.ask(application, 2, gib(1));
  s.pass();
  ask.count = 3;
  s.scheduler.set_ask(application, ask, s.now);
  EXPECT_EQ(s.pass().grants.size(), 1);
  ask.count = 1;
  ask.grants_seen = 3;
  s.scheduler.set_ask(application, ask, s.now);
  EXPECT_EQ(s.pass().grants.size(), 1);
}

TEST(Asks, EachContainersWaitRunsFromWhenItWasAskedFor) {
  Scenario s(kOneQueue);
  const auto application = s.submit("a");
  Ask ask = s.ask(application, 1, gib(1));
  const Time first_asked = s.now;
  s.wait(10s);
  ask.count = 2;
  s.scheduler.set_ask(application, ask, s.now);
  s.wait(1s);
  EXPECT_EQ(s.scheduler.take_queue_changes(false).changed.front().oldest_wait_since, first_asked);
  s.add_nodes(1, gib(2));
  const Decisions decisions = s.pass();
  EXPECT_EQ(decisions.grants.at(0).waited, 11s);
  EXPECT_EQ(decisions.grants.at(1).waited, 1s);
  EXPECT_FALSE(s.scheduler.take_queue_changes(false).changed.front().oldest_wait_since);
}

TEST(Asks, ANewGenerationKeepsTheWaitAndReservationOfWhatItAsksForAgain) {
  Scenario s(kHalves);
  s.add_nodes(1, gib(2));
  const auto small = s.run("a", 9, gib(1));
  const auto large = s.submit("b");
  const Ask kept = s.ask(large, 1, gib(2));
  s.ask(large, 1, gib(3));
  s.complete(small);
  s.wait(7s);
  s.scheduler.reset_asks(large);
  s.scheduler.set_ask(large, kept, s.now);
  s.scheduler.release(s.scheduler.containers_of(small).front().id);
  EXPECT_EQ(s.pass().grants.at(0).waited, 7s);
  EXPECT_EQ(s.figures("b").partitions[0].pending_containers, 0);
}

TEST(Ledger, ARestoredContainerCountsWhateverTheLimitsSay) {
  Scenario s(kHalves + "root.a.maximum-capacity=50");
  const auto application = s.submit("a");
  s.add_nodes(1, gib(4));
  const Container running{.id = {7}, .application = application, .spec = spec_of(gib(3))};
  EXPECT_TRUE(s.scheduler.restore(running));
  EXPECT_TRUE(s.scheduler.restore(running));
  EXPECT_FALSE(s.scheduler.restore({.id = {8}, .application = {9, 9}, .spec = spec_of(gib(1))}));
  s.ask(application, 1, gib(1));
  EXPECT_EQ(s.held(s.run("b", 9, gib(1))), 1);
  EXPECT_EQ(s.held(application), 1);
}

TEST(Ledger, ALostNodeGivesBackItsContainersAndShrinksTheShares) {
  Scenario s(kHalves);
  s.add_nodes(1, gib(8, 2));
  s.add_nodes(1, gib(4, 4));
  s.run("a", 12, gib(1));
  EXPECT_EQ(s.scheduler.largest_node(), gib(8, 4));
  EXPECT_EQ(s.scheduler.remove_node(NodeId{0}).size(), 8);
  EXPECT_EQ(s.scheduler.largest_node(), gib(4, 4));
  EXPECT_EQ(s.figures("a").partitions[0].minimum[kMemory], 2048);
  EXPECT_EQ(s.figures("a").partitions[0].containers, 4);
}

TEST(Ledger, AFinishedApplicationIsForgottenWithItsLastContainer) {
  Scenario s(kOneQueue);
  s.add_nodes(1, gib(1));
  const auto application = s.run("a", 5, gib(1));
  s.scheduler.finish_application(application);
  EXPECT_TRUE(s.scheduler.view(application));
  s.complete(application);
  EXPECT_FALSE(s.scheduler.view(application));
}

TEST(Queues, OnlyThoseThatChangedAreReported) {
  Scenario s(kHalves);
  s.add_nodes(1, gib(8, 8));
  EXPECT_EQ(s.scheduler.take_queue_changes(false).changed.size(), 3);
  s.run("b", 1, gib(1));
  EXPECT_EQ(paths_of(s.scheduler.take_queue_changes(false)),
            (std::vector<std::string>{"root", "root.b"}));
  s.pass();
  EXPECT_TRUE(s.scheduler.take_queue_changes(false).changed.empty());
}

TEST(Queues, ARemovedOneDrainsAndThenGoes) {
  Scenario s(kHalves);
  s.add_nodes(1, gib(4));
  const auto application = s.run("b", 5, gib(1));
  s.reload(kOneQueue);
  EXPECT_EQ(s.figures("b").state, QueueState::draining);
  s.complete(application);
  EXPECT_EQ(s.held(application), 4);
  s.finish(application);
  EXPECT_EQ(s.scheduler.take_queue_changes(false).removed, std::vector<std::string>{"root.b"});
}

TEST(Queues, ARaisedMaximumServesWhatWaited) {
  Scenario s(kHalves + "root.a.maximum-capacity=50");
  s.add_nodes(1, gib(4));
  const auto application = s.run("a", 9, gib(1));
  s.reload(kHalves);
  EXPECT_EQ(s.pass().grants.size(), 2);
  EXPECT_EQ(s.held(application), 4);
}

TEST(Queues, ADynamicOneSharesWithItsSiblingsAndExpiresOnlyWhenEmpty) {
  Scenario s("root.queues=a; root.a.capacity=1w; root.auto-queue-creation-v2.enabled=true");
  s.add_nodes(1, gib(8));
  const auto application = s.run("fresh", 1, gib(1));
  s.scheduler.expire_queue("root.fresh");
  EXPECT_EQ(s.figures("fresh").partitions[0].minimum[kMemory], 4096);
  s.finish(application);
  EXPECT_EQ(s.scheduler.take_queue_changes(false).removed, std::vector<std::string>{"root.fresh"});
  EXPECT_EQ(s.figures("a").partitions[0].minimum[kMemory], 8192);
}

TEST(Queues, ANewApplicationVoidsAnExpiryThatWaited) {
  Scenario s("root.queues=a; root.a.capacity=1w; root.auto-queue-creation-v2.enabled=true");
  s.add_nodes(1, gib(8));
  ApplicationId last = s.run("team.fresh", 1, gib(1));
  for (const bool by_move : {false, true}) {
    for (const char* path : {"root.team.fresh", "root.team"}) s.scheduler.expire_queue(path);
    const ApplicationId next = s.submit(by_move ? "a" : "team.fresh");
    s.scheduler.move_application(next, "root.team.fresh");
    s.finish(last);
    s.finish(next);
    EXPECT_EQ(s.scheduler.take_queue_changes(false).removed, std::vector<std::string>{});
    last = s.run("team.fresh", 1, gib(1));
  }
}

}  // namespace
}  // namespace heddle
