#include "actors/metrics/metrics_actor.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "actors/runtime/simulated/simulation.h"
#include "actors/runtime/wire_values.h"
#include "messages/internal/metrics.capnp.h"
#include "messages/internal/views.capnp.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using State = wire::ApplicationState;

// Stands where a publisher would, and notes what it is sent.
struct Recorder final : Actor {
  explicit Recorder(std::vector<Message>& messages) : seen(messages) {}
  void receive(const Address&, const Message& message) override { seen.push_back(message); }
  std::vector<Message>& seen;
};

class MetricsActorTest : public testing::Test {
 protected:
  MetricsActorTest() {
    for (const Address& address : {scheduler_, store_, node_, client_}) {
      host_->spawn(address,
                   [=, this](Context&) { return std::make_unique<Recorder>(seen_[address]); });
    }
    host_->spawn(Address(ActorKind::metrics), metrics_actor([](ActorKind kind) {
                   return kind == ActorKind::scheduler ? 7 : 0;
                 }));
  }

  template <class Body, class Fill>
  void send(const Address& from, Fill fill) {
    host_->post(from, Address(ActorKind::metrics), Message::make<Body>(fill));
    simulation_.run_for(10ms);
  }

  void publish_queues(uint64_t sequence, bool complete, const std::vector<std::string>& paths) {
    send<wire::Publication>(scheduler_, [&](wire::Publication::Builder out) {
      out.setSequence(sequence);
      out.initScheduler().setComplete(complete);
      auto queues = out.getScheduler().initQueues(paths.size());
      for (unsigned i = 0; i < paths.size(); ++i) queues[i].setPath(paths[i]);
    });
  }

  void publish_application(uint32_t id, uint64_t sequence, State state) {
    send<wire::Publication>(client_, [&](wire::Publication::Builder out) {
      out.setSequence(sequence);
      to_wire(ApplicationId{1, id}, out.initApplication().initId());
      out.getApplication().setState(state);
    });
  }

  wire::Reply::Reader ask(void (wire::Request::Builder::*list)(capnp::Void)) {
    send<wire::Request>(client_, [&](auto request) { (request.*list)({}); });
    return seen_[client_].back().as<wire::Reply>();
  }

  std::string scrape() {
    send<wire::Scrape>(client_, [](auto) {});
    return seen_[client_].back().as<wire::Exposition>().getText();
  }

  const Address scheduler_{ActorKind::scheduler};
  const Address store_{ActorKind::store};
  const Address node_{ActorKind::node, "n:1"};
  const Address client_{ActorKind::queue, "stands in for a client"};
  std::map<Address, std::vector<Message>> seen_;
  Simulation simulation_{1};
  std::unique_ptr<Host> host_ = simulation_.start_process("manager");
};

TEST_F(MetricsActorTest, AsksAgainOnlyThoseThatHaveNotAnsweredAndThenSleeps) {
  send<wire::History>(store_, [](auto) {});
  publish_queues(1, /*complete=*/false, {"root"});
  simulation_.run_for(4s);
  EXPECT_EQ(seen_[store_].size(), 1);
  EXPECT_EQ(seen_[node_].size(), 4);  // At 0, 0.5, 1.5 and 3.5 seconds.
  EXPECT_EQ(seen_[scheduler_].back().type(), kType<wire::Republish>);
  EXPECT_TRUE(ask(&wire::Request::Builder::setQueues).getRefusal().getRetriable());

  publish_queues(2, /*complete=*/true, {"root"});
  EXPECT_EQ(seen_[scheduler_].back().as<wire::Published>().getSequence(), 2);
  send<wire::Publication>(node_, [](auto out) { out.initNode().setName("n:1"); });
  simulation_.run_for(10s);
  EXPECT_FALSE(simulation_.step());
}

TEST_F(MetricsActorTest, ApplicationsThatHaveEndedLengthenNoRest) {
  const auto rest_after = [this](uint32_t last, uint64_t sequence, State state) {
    for (uint32_t id = 1; id <= last; ++id) publish_application(id, sequence, state);
    return Duration(seen_[client_].back().as<wire::Published>().getRestMicros());
  };
  EXPECT_EQ(rest_after(400, 1, State::RUNNING), 400ms);
  EXPECT_EQ(rest_after(250, 2, State::FINISHED), 150ms);
}

TEST_F(MetricsActorTest, AsksNodesToRestOnlyInALargeCluster) {
  const auto rest_with = [this](int nodes) {
    for (int node = 1; node <= nodes; ++node) {
      send<wire::Publication>(client_,
                              [&](auto out) { out.initNode().setName(std::to_string(node)); });
    }
    return Duration(seen_[client_].back().as<wire::Published>().getRestMicros());
  };
  EXPECT_EQ(rest_with(99), 0ms);
  EXPECT_EQ(rest_with(400), 400ms);
  EXPECT_EQ(rest_with(6000), 5s);
}

TEST_F(MetricsActorTest, ListsQueuesInTreeOrderAndIgnoresLateFigures) {
  publish_queues(2, true, {"root.a-b", "root.a.x", "root", "root.a"});
  publish_queues(1, true, {"root.old"});
  std::vector<std::string> paths;
  for (const auto queue : ask(&wire::Request::Builder::setQueues).getQueues()) {
    paths.push_back(queue.getPath());
  }
  EXPECT_THAT(paths, ElementsAre("root", "root.a", "root.a.x", "root.a-b"));
}

TEST_F(MetricsActorTest, AnEndedOrDroppedApplicationNeverComesBack) {
  send<wire::History>(store_, [](auto) {});
  publish_application(3, 5, State::RUNNING);
  publish_application(3, 4, State::ACCEPTED);
  publish_application(2, 1, State::KILLED);
  publish_application(2, 9, State::RUNNING);
  send<wire::History>(store_,
                      [](auto out) { to_wire(ApplicationId{1, 1}, out.initDropped(1)[0]); });
  publish_application(1, 1, State::FINISHED);
  std::vector<State> states;
  for (const auto each : ask(&wire::Request::Builder::setApplications).getApplications()) {
    states.push_back(each.getState());
  }
  EXPECT_THAT(states, ElementsAre(State::KILLED, State::RUNNING));
}

TEST_F(MetricsActorTest, KeepsTheLastThousandEventsAndCountsThemAll) {
  for (int i = 0; i < 1003; ++i) {
    send<wire::Event>(store_, [&](auto event) {
      event.setKind("fault");
      event.setTime(i);
    });
  }
  const auto events = ask(&wire::Request::Builder::setEvents).getEvents();
  EXPECT_EQ(events.size(), 1000);
  EXPECT_EQ(events[0].getTime(), 3);
  EXPECT_THAT(scrape(), HasSubstr("heddle_events_total{kind=\"fault\"} 1003\n"));
}

TEST_F(MetricsActorTest, AStormOfOneKindOfEventLeavesTheOthers) {
  for (int i = 0; i < 3000; ++i) {
    send<wire::Event>(store_, [&](auto event) { event.setKind(i == 0 ? "reload" : "preemption"); });
  }
  const auto events = ask(&wire::Request::Builder::setEvents).getEvents();
  EXPECT_EQ(events.size(), 1000);
  EXPECT_EQ(view(events[0].getKind()), "reload");
}

TEST_F(MetricsActorTest, ExportsFiguresInBaseUnits) {
  send<wire::Publication>(scheduler_, [](wire::Publication::Builder out) {
    auto figures = out.initScheduler();
    auto queue = figures.initQueues(1)[0];
    queue.setPath("root.a");
    for (auto partition : queue.initPartitions(2)) partition.setPendingContainers(3);
    queue.getPartitions()[1].setLabel("gpu");
    figures.initPassSeconds().setUpperBounds({0.5});
    figures.getPassSeconds().setCounts({2, 1});
    auto total = figures.initPreemption(1)[0];
    total.setQueue("root.a");
    total.setReason("queue_guarantee");
    total.initTotals().setMasterContainers(1);
    total.getTotals().setOtherContainers(4);
  });
  send<wire::Publication>(node_, [](wire::Publication::Builder out) {
    auto node = out.initNode();
    node.setName("n:1");
    node.setState(wire::NodeState::RUNNING);
    node.setMeasuredMilliVcores(1500);
    to_wire({{"yarn.io/gpu", 2}}, node.initCapacity(1));
    to_wire({{"memory-mb", 2}}, node.initOpportunistic(1));
  });
  const std::string text = scrape();
  for (const char* line :
       {"heddle_scheduler_backlog 7", R"(heddle_queue_pending_containers{queue="root.a"} 6)",
        R"(heddle_scheduler_pass_duration_seconds_bucket{le="+Inf"} 3)",
        R"(heddle_preempted_containers_total{queue="root.a",reason="queue_guarantee"} 5)",
        R"(heddle_node_overallocated{node="n:1",resource="memory",unit="byte"} 2097152)",
        R"(heddle_node_overallocated{node="n:1",resource="yarn.io/gpu",unit="integer"} 0)",
        R"(heddle_node_measured{node="n:1",resource="vcores",unit="core"} 1.5)",
        R"(heddle_nodes{state="running"} 1)", R"(heddle_nodes{state="lost"} 0)"}) {
    EXPECT_THAT(text, HasSubstr("\n" + std::string(line) + "\n"));
  }
}

TEST_F(MetricsActorTest, UsersTextStaysWithinItsLabel) {
  publish_queues(1, true, {"root.\"a\"\n", "root.\xff"});
  const std::string text = scrape();
  EXPECT_THAT(text, HasSubstr(R"({queue="root.\"a\"\n"})"));
  EXPECT_THAT(text, HasSubstr(R"({queue="root.%FF"})"));
  EXPECT_THAT(text, Not(HasSubstr("\xff")));
}

}  // namespace
}  // namespace heddle
