// What a container, and a call with no news, cost in messages.
#include <gmock/gmock.h>

#include "actors/manager/addresses.h"
#include "tests/actors/simulation/master_calls.h"
#include "tests/actors/simulation/node_scenario.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

class ContainerPath : public NodeScenario {
 protected:
  void SetUp() override {
    simulation.observe([this](const Address& from, const Address& to, const Message&) {
      ++handled[to.kind()];
      const std::set kinds{from.kind(), to.kind()};
      straight += kinds == std::set{ActorKind::node, ActorKind::application} ? 1 : 0;
    });
  }
  void poll_for(int seconds) {
    for (int second = 0; second < seconds; ++second) wait_and_allocate();
  }
  void start_counting() {
    poll_for(5);
    handled.clear();
    straight = 0;
  }
  // Returns how many of the grants came with a token for their node.
  int run_containers(int32_t count) {
    const Message reply =
        cluster->call_and_wait("", allocate_of({application}, response_id, {.rows = {{count}}}));
    response_id = reply.as<wire::Allocation>().getResponseId();
    int tokens = 0;
    for (const auto grant : reply.as<wire::Allocation>().getGranted()) {
      granted.push_back({application, 1, {grant.getId()}});
      std::ranges::find(stock, view(grant.getNode()), &SimulatedNodeManager::name)
          ->start(granted.back());
      tokens += grant.getNeedsNodeToken() ? 1 : 0;
    }
    poll_for(2);
    for (SimulatedNodeManager& node : stock) {
      for (const FullContainerId& id : granted) node.finish(id, 0);
    }
    poll_for(5);
    return tokens;
  }

  std::map<ActorKind, int> handled;
  int straight = 0;
};

TEST_F(ContainerPath, HeartbeatsAndPollsWithNoNewsWakeNoActor) {
  start(3);
  start_application();
  start_counting();
  const int32_t before = response_id;
  poll_for(30);
  // The scheduler publishes its audit in this time, whatever the calls.
  EXPECT_THAT(handled, testing::ElementsAre(testing::Pair(ActorKind::scheduler, 1),
                                            testing::Pair(ActorKind::metrics, 1)));
  EXPECT_EQ(response_id, before + 30);
  for (const SimulatedNodeManager& node : stock) EXPECT_EQ(node.registrations, 1);
}

TEST_F(ContainerPath, AnApplicationHearsOfAHundredNodesContainersInAFewMessages) {
  start(100);
  start_application();
  start_counting();
  run_containers(399);
  EXPECT_EQ(outcomes.size(), 399U);
  EXPECT_EQ(straight, 0);
  EXPECT_LT(handled[ActorKind::application], 40);
}

TEST_F(ContainerPath, AMasterGetsANodesTokenOnceAndAgainAfterItRegistersAgain) {
  start(2);
  start_application();
  poll_for(5);
  EXPECT_EQ(run_containers(7), 2);
  EXPECT_EQ(run_containers(7), 0);
  fault(ActorKind::application, wire::FaultKind::CRASH);
  poll_for(5);
  EXPECT_EQ(run_containers(7), 2);
}

TEST_F(ContainerPath, AMasterWhosePollsTheGatewayAnswersDoesNotExpireUntilItFallsSilent) {
  start(1, 0, "", {.master_expiry = 10s});
  start_application();
  poll_for(60);
  simulation.run_for(9s);
  EXPECT_EQ(status(application).getSummary().getState(), wire::ApplicationState::RUNNING);
  simulation.run_for(4s);
  EXPECT_EQ(status(application).getSummary().getState(), wire::ApplicationState::FAILED);
}

TEST_F(ContainerPath, APollThatTheGatewayAnsweredCanBeRepeated) {
  start(1);
  start_application();
  start_counting();
  const int32_t answered = response_id--;
  allocate();
  EXPECT_EQ(response_id, answered);
  allocate();
  EXPECT_EQ(response_id, answered + 1);
}

TEST_F(ContainerPath, AQuietMastersHeadroomFollowsTheCluster) {
  start(1);
  start_application();
  const auto headroom = [this] {
    poll_for(5);
    const Message reply = cluster->call_and_wait("", allocate_of({application}, response_id++, {}));
    return amount_of(from_wire(reply.as<wire::Allocation>().getHeadroom()), "memory-mb");
  };
  EXPECT_EQ(headroom(), 3072);
  stock.emplace_back(simulation, *cluster, "later:8041");
  EXPECT_EQ(headroom(), 3072 + 4096);
}

TEST_F(ContainerPath, ADeposedManagersGatewayAnswersNothingItself) {
  start(1);
  start_application();
  start_counting();
  Manager* const first = cluster->manager();
  const auto poll = [&](int32_t id) {
    return first->answer_from_session(address_of(application), allocate_of({application}, id, {}));
  };
  EXPECT_TRUE(poll(response_id));
  cluster->fail_over({.lingers = 1min});
  EXPECT_FALSE(poll(response_id + 1));
}

}  // namespace
}  // namespace heddle
