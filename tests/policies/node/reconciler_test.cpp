#include "policies/node/reconciler.h"

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "policies/model/exit_status.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A reconciler between a model of one kind of node and an application that hears all its news.
class ReconcilerScenario : public testing::Test {
 protected:
  using Phase = ContainerStatus::Phase;
  using Scope = ContainerUpdate::Scope;
  static constexpr ApplicationId kApplication{7, 1};
  static constexpr ContainerId kId = ContainerId::first_of_epoch(2);
  static constexpr ContainerId kOfEarlierEpoch = ContainerId::first_of_epoch(1);

  explicit ReconcilerScenario(NodeKind kind) : agent(kind == NodeKind::agent) {
    reconciler.set_kind(kind);
  }

  static FullContainerId full(ContainerId id) { return {kApplication, 1, id}; }
  ContainerStatus status_of(ContainerId id, Phase phase) {
    return {.container = {.id = id,
                          .application = kApplication,
                          .spec = specs.share({.size = {1024, 1}})},
            .node_generation = membership.generation,
            .attempt = 1,
            .phase = phase};
  }

  void grant(ContainerId id) { table.grant(id, {1024, 1}, ExecutionType::guaranteed); }
  // An agent refuses an id that it has seen; a NodeManager was never told of an early stop.
  void start(ContainerId id) {
    if (on_node.try_emplace(id, status_of(id, Phase::running)).second) changed.insert(id);
  }
  void finish(ContainerId id, const StopReason& outcome) {
    ContainerStatus& status = on_node.try_emplace(id, status_of(id, Phase::running)).first->second;
    if (status.finished()) return;
    status.phase = Phase::finished;
    status.set_outcome(outcome);
    changed.insert(id);
  }
  bool runs(ContainerId id) const { return on_node.contains(id) && on_node.at(id).live(); }

  // An agent reports changes, and repeats ends. A NodeManager lists what runs, and an end once.
  ContainerUpdate report(bool registration) {
    ContainerUpdate update{.scope = registration ? Scope::registration
                                    : agent      ? Scope::some
                                                 : Scope::all};
    for (const auto& [id, status] : on_node) {
      if (!registration && !changed.contains(id) && status.finished() != agent) continue;
      update.statuses.push_back(status);
      if (!agent) update.statuses.back().node_generation = membership.generation;
    }
    changed.clear();
    return update;
  }

  void deliver() {
    do {
      std::vector<ContainerStatus> news = reconciler.take_news();
      for (const ContainerStatus* change : reconciler.take_changes()) news.push_back(*change);
      for (const ContainerStatus& status : news) {
        if (application_is_gone) reconciler.take_undelivered(status);
        if (status.finished()) outcomes.emplace(status.container.id, status.outcome());
        heard.push_back(status.phase);
      }
      reconciler.repeat_stops(now);
      for (const auto& [id, reason] : reconciler.take_stops()) {
        if (ignores_stops || (!agent && !runs(id.container))) continue;
        finish(id.container, agent ? reason : StopReason{exit_status::kKilledByManager});
      }
    } while (reconciler.has_news());
    table.take_ledger_changes(false);
    table.ledger_answered();
    for (const FullContainerId& id : table.take_forgettable()) {
      if (id == full(id.container) && !runs(id.container)) on_node.erase(id.container);
    }
  }

  void beat(int times = 1) {
    for (int i = 0; i < times; ++i) {
      now += 1s;
      reconciler.take(report(false), now);
      deliver();
    }
  }
  void register_again(bool lost_meanwhile = false) {
    ContainerUpdate update = report(true);
    if (lost_meanwhile) {
      ++membership.generation;
      reconciler.begin_generation();
    }
    reconciler.take(std::move(update), now);
    deliver();
  }
  void run(ContainerId id) {
    grant(id);
    start(id);
    beat();
  }
  void stop(ContainerId id, const StopReason& reason) {
    reconciler.stop({full(id), reason}, now);
    deliver();
  }
  int64_t counted() const { return table.load(ExecutionType::guaranteed).containers; }

  const bool agent;
  Time now;
  ContainerSpecs specs;
  Membership membership{.known = true, .generation = 5};
  NodeContainerTable table;
  Reconciler reconciler{"n1:1", 2, 10min, membership, table};

  std::map<ContainerId, ContainerStatus> on_node;
  std::set<ContainerId> changed;
  bool ignores_stops = false;
  bool application_is_gone = false;
  std::vector<Phase> heard;
  std::map<ContainerId, StopReason> outcomes;
};

class EitherKind : public ReconcilerScenario, public testing::WithParamInterface<NodeKind> {
 protected:
  EitherKind() : ReconcilerScenario(GetParam()) {}
};
INSTANTIATE_TEST_SUITE_P(Reconciler, EitherKind, testing::Values(NodeKind::agent, NodeKind::stock),
                         [](const auto& info) {
                           return info.param == NodeKind::agent ? "agent" : "stock";
                         });

TEST_P(EitherKind, TellsOfAStartOnceAndLeavesNothingAfterTheCommit) {
  run(kId);
  beat(10);
  EXPECT_THAT(heard, ElementsAre(Phase::running));
  EXPECT_EQ(counted(), 1);
  finish(kId, {3, "failed"});
  beat();
  EXPECT_EQ(outcomes.at(kId).exit_status, 3);
  EXPECT_EQ(counted(), 0);
  table.commit(kId);
  deliver();
  beat();
  EXPECT_THAT(on_node, IsEmpty());
  EXPECT_EQ(table.find(kId), nullptr);
}

TEST_P(EitherKind, AStartGoesByTheSchedulerAndStraightOnlyIfNoGrantFollows) {
  const ContainerId unknown{kId.value + 1};
  start(kId);
  start(unknown);
  reconciler.take(report(false), now);
  EXPECT_FALSE(reconciler.has_news());
  EXPECT_EQ(reconciler.take_changes().size(), 2U);
  grant(kId);
  reconciler.changes_answered();
  const auto news = reconciler.take_news();
  ASSERT_EQ(news.size(), 1U);
  EXPECT_EQ(news[0].container.id, unknown);
}

TEST_P(EitherKind, AnOutcomeThatTheSchedulerWasNotToldSurvivesTheNodesLoss) {
  run(kId);
  finish(kId, {3});
  reconciler.take(report(false), now);
  ++membership.generation;
  reconciler.begin_generation();
  deliver();
  EXPECT_EQ(outcomes.at(kId).exit_status, 3);
}

TEST_P(EitherKind, RepeatsAnOutcomeUntilItIsCommitted) {
  run(kId);
  finish(kId, {3});
  beat();
  outcomes.clear();
  beat(4);
  EXPECT_EQ(outcomes.at(kId).exit_status, 3);
  table.commit(kId);
  deliver();
  outcomes.clear();
  beat(10);
  EXPECT_THAT(outcomes, IsEmpty());
}

TEST_P(EitherKind, AStoppedContainerEndsWithTheFirstReasonGiven) {
  run(kId);
  stop(kId, {exit_status::kPreempted, "Preempted"});
  stop(kId, {exit_status::kAborted, "Released"});
  beat();
  EXPECT_EQ(outcomes.at(kId).exit_status, exit_status::kPreempted);
  EXPECT_EQ(outcomes.at(kId).diagnostics, "Preempted");
}

TEST_P(EitherKind, OneThatIsStoppedBeforeItStartsNeverRunsOn) {
  grant(kId);
  stop(kId, {exit_status::kAborted, "Released"});
  beat();
  EXPECT_EQ(outcomes.at(kId).diagnostics, "Released");
  start(kId);
  beat(2);
  EXPECT_FALSE(runs(kId));
  EXPECT_THAT(heard, testing::Each(Phase::finished));
  EXPECT_EQ(counted(), 0);
  table.commit(kId);
  deliver();
  beat();
  EXPECT_THAT(on_node, IsEmpty());
}

TEST_P(EitherKind, StopsWhatALostNodeBringsBackAndNeverCountsIt) {
  run(kId);
  start(kOfEarlierEpoch);
  heard.clear();
  ignores_stops = true;
  register_again(true);
  beat(3);
  EXPECT_EQ(counted(), 0);
  EXPECT_THAT(table.running(), IsEmpty());
  EXPECT_THAT(heard, IsEmpty());
  ignores_stops = false;
  beat(2);
  EXPECT_THAT(outcomes.at(kId).diagnostics, HasSubstr("n1:1 was lost"));
  EXPECT_THAT(outcomes.at(kOfEarlierEpoch).diagnostics, HasSubstr("n1:1 was lost"));
}

TEST_P(EitherKind, KeepsItsContainersWhenItRegistersInTheSameGeneration) {
  run(kId);
  register_again();
  beat(3);
  EXPECT_TRUE(runs(kId));
  EXPECT_THAT(table.running(), ElementsAre(kId));
}

TEST_P(EitherKind, StopsAndForgetsAContainerWhoseApplicationIsGone) {
  application_is_gone = true;
  run(kId);
  beat(2);
  EXPECT_EQ(outcomes.at(kId).diagnostics, "Its application has ended.");
  EXPECT_THAT(on_node, IsEmpty());
}

TEST_P(EitherKind, RemindsOnlyOfContainersThatThisManagerDidNotGrant) {
  run(kId);
  start(kOfEarlierEpoch);
  beat();
  EXPECT_EQ(counted(), 2);
  reconciler.repeat_unknown();
  const auto news = reconciler.take_news();
  ASSERT_EQ(news.size(), 1U);
  EXPECT_EQ(news[0].container.id, kOfEarlierEpoch);
}

TEST_P(EitherKind, ALaunchWaitsForItsGrantUnlessThatWasOfAnEarlierEpoch) {
  EXPECT_EQ(reconciler.launch(full(kId), now), Reconciler::Launch::wait_for_grant);
  grant(kId);
  EXPECT_EQ(reconciler.launch(full(kId), now), Reconciler::Launch::send);
  EXPECT_EQ(reconciler.launch(full(kOfEarlierEpoch), now), Reconciler::Launch::drop);
  beat(2);
  EXPECT_THAT(outcomes.at(kOfEarlierEpoch).diagnostics, HasSubstr("manager restarted"));
}

TEST_P(EitherKind, ADrainsStopIsRepeatedUntilItTakesEffect) {
  run(kId);
  ignores_stops = true;
  reconciler.stop_all({exit_status::kAborted, "Drained"}, now);
  beat(3);
  ignores_stops = false;
  beat(2);
  EXPECT_EQ(outcomes.at(kId).diagnostics, "Drained");
}

TEST_P(EitherKind, AnApplicationIsIdleFromItsLastContainersEndUntilItsOwn) {
  run(kId);
  EXPECT_THAT(reconciler.idle_applications(), IsEmpty());
  finish(kId, {});
  beat();
  EXPECT_THAT(reconciler.idle_applications(), ElementsAre(kApplication));
  reconciler.end_application(kApplication);
  EXPECT_THAT(reconciler.applications(), IsEmpty());
}

class StockReconciler : public ReconcilerScenario {
 protected:
  StockReconciler() : ReconcilerScenario(NodeKind::stock) {}

  void begin_launch(ContainerId id) {
    grant(id);
    ContainerStatus status = status_of(id, Phase::starting);
    status.container.spec = specs.share({.size = {1024, 1}, .master = true});
    reconciler.take({.launches_begun = {status}}, now);
  }
};

TEST_F(StockReconciler, EndsAContainerThatVanishesFromTheList) {
  run(kId);
  on_node.clear();
  beat();
  EXPECT_EQ(outcomes.at(kId).diagnostics, "Its NodeManager n1:1 no longer has it.");
  EXPECT_EQ(counted(), 0);
}

TEST_F(StockReconciler, KeepsTheOwnExitStatusOfOneThatEndsBeforeItsStop) {
  run(kId);
  finish(kId, {0});
  stop(kId, {exit_status::kPreempted});
  beat();
  EXPECT_EQ(outcomes.at(kId).exit_status, 0);
}

TEST_F(StockReconciler, StopsALateStartEvenAfterItsEndIsForgotten) {
  grant(kId);
  stop(kId, {exit_status::kAborted});
  table.commit(kId);
  beat(60);
  ASSERT_EQ(table.find(kId), nullptr);
  heard.clear();
  start(kId);
  beat(2);
  EXPECT_THAT(on_node, IsEmpty());
  EXPECT_THAT(heard, IsEmpty());
}

TEST_F(StockReconciler, LaunchesAMasterOnceAndRemembersWhatTheListLacks) {
  begin_launch(kId);
  EXPECT_EQ(reconciler.launch(full(kId), now), Reconciler::Launch::drop);
  beat(100);
  EXPECT_THAT(outcomes, IsEmpty());
  start(kId);
  beat();
  reconciler.take({.launches_failed = {{kId, "already running"}}}, now);
  EXPECT_EQ(table.find(kId)->status.phase, Phase::running);
  EXPECT_TRUE(table.find(kId)->status.container.master());
}

TEST_F(StockReconciler, EndsAMasterWhoseLaunchFailed) {
  begin_launch(kId);
  reconciler.take({.launches_failed = {{kId, "refused"}}}, now);
  deliver();
  EXPECT_EQ(outcomes.at(kId).exit_status, exit_status::kLaunchFailed);
  EXPECT_EQ(outcomes.at(kId).diagnostics, "refused");
}

TEST_F(StockReconciler, EndsAMasterThatWasBeingLaunchedWhenItsNodeWasLost) {
  begin_launch(kId);
  register_again(true);
  EXPECT_THAT(outcomes.at(kId).diagnostics, HasSubstr("was lost"));
  start(kId);
  beat();
  EXPECT_FALSE(runs(kId));
}

}  // namespace
}  // namespace heddle
