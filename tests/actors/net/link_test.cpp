#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>

#include "actors/net/link/agent_link.h"
#include "actors/net/link/link_server.h"
#include "actors/net/link/rpc_connection.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/listener.h"
#include "actors/runtime/caf/caf_host.h"
#include "actors/security/agent_credentials.h"
#include "actors/security/certificate_authenticator.h"
#include "actors/security/simple/simple_authenticator.h"
#include "messages/internal/runtime.capnp.h"
#include "messages/link/agent.capnp.h"
#include "messages/link/link.capnp.h"
#include "policies/config/files/properties.h"
#include "policies/model/input_error.h"
#include "tests/actors/net/inbox.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr std::string_view kNode = "worker-1:45454";
constexpr uint64_t kUp = kType<wire::LinkUp>;
constexpr uint64_t kDown = kType<wire::LinkDown>;

Message numbered(uint64_t number) {
  return Message::make<wire::Report>([&](auto report) { report.setSequence(number); });
}

Message shipment(size_t bytes) {
  return Message::make<wire::Shipment>([&](auto out) { out.initArchive(bytes)[bytes - 1] = 7; });
}

// One process: a host, with a port in the place of the actor that uses the link.
struct Side {
  explicit Side(ActorKind kind) : actor(kind, kNode) { host->open_port(actor, inbox.port()); }
  bool send(const Message& message) const {
    return host->post(actor, Address(ActorKind::link, kNode), message);
  }

  Inbox inbox;
  Address actor;
  std::unique_ptr<Host> host = make_caf_host({.threads = 1, .log_level = LogLevel::error});
};

struct ManagerSide : Side {
  // With epoch 0 it is a standby.
  explicit ManagerSide(const LinkLimits& limits = {}, uint16_t port = 0, uint64_t epoch = 1)
      : Side(ActorKind::node),
        listener({"127.0.0.1", port}, "the.key", 10),
        server(*host, authenticator, limits),
        threads(2, [this](kj::AsyncIoContext& io) { return listener.accept_for(io, server); }) {
    if (epoch > 0) lead(epoch);
  }
  void lead(uint64_t epoch, uint64_t cluster_id = 7) {
    server.lead({cluster_id, epoch}, [this](std::string_view) { return actor; });
  }

  Listener listener;
  CertificateAuthenticator authenticator{nullptr, std::make_unique<SimpleAuthenticator>()};
  LinkServer server;
  IoThreads threads;
};

struct AgentSide : Side {
  explicit AgentSide(const ManagerSide& manager, AgentLinkSettings settings = {})
      : Side(ActorKind::agent) {
    settings.managers.push_back(manager.listener.endpoint());
    if (settings.node.empty()) settings.node = kNode;
    settings.on_refusal = [this](const std::string& reason) {
      std::call_once(refused, [&] { refusal.set_value(reason); });
    };
    settings.credentials = agent_credentials(*host, {}, nullptr);
    link.emplace(*host, settings);
  }
  std::string await_refusal() {
    auto reason = refusal.get_future();
    return reason.wait_for(60s) == std::future_status::ready ? reason.get() : "no refusal came";
  }

  std::once_flag refused;
  std::promise<std::string> refusal;
  std::optional<AgentLink> link;
};

// An agent that joins, and then reads nothing unless the test runs its event loop.
struct FrozenAgent {
  explicit FrozenAgent(const ManagerSide& manager)
      : connection(
            connect_within(*io.provider, manager.listener.endpoint(), 60s).wait(io.waitScope),
            io.provider->getTimer(), kMaxFrameBytes) {
    auto hello = connection.bootstrap().castAs<wire::LinkGate>().joinRequest();
    hello.setVersion(kLinkVersion);
    hello.setNode(std::string(kNode));
    hello.setInbox(kj::heap<Unanswering>());
    inbox = hello.send().wait(io.waitScope).getInbox();
  }

  bool deliver(uint64_t type, std::span<const unsigned char> body) {
    auto request = inbox.deliverRequest();
    auto envelope = request.initBatch(1)[0];
    envelope.setType(type);
    envelope.setBody(kj::arrayPtr(body.data(), body.size()));
    return request.send()
        .then([](auto&&) { return true; }, [](kj::Exception&&) { return false; })
        .wait(io.waitScope);
  }

  struct Unanswering final : wire::LinkInbox::Server {
    kj::Promise<void> deliver(DeliverContext call) override {
      call.allowCancellation();
      return kj::NEVER_DONE;
    }
  };

  kj::AsyncIoContext io = kj::setupAsyncIo();
  RpcConnection connection;
  wire::LinkInbox::Client inbox = nullptr;
};

TEST(Link, CarriesMessagesInOrderBothWays) {
  ManagerSide manager;
  AgentSide agent(manager);
  ASSERT_EQ(manager.inbox.next().type(), kUp);
  for (uint64_t i = 0; i < 5000; ++i) manager.send(numbered(i));
  ASSERT_EQ(agent.inbox.next().type(), kUp);
  for (uint64_t i = 0; i < 5000; ++i) agent.send(numbered(i));
  for (uint64_t i = 0; i < 5000; ++i) {
    ASSERT_EQ(manager.inbox.next().as<wire::Report>().getSequence(), i);
    ASSERT_EQ(agent.inbox.next().as<wire::Report>().getSequence(), i);
  }
}

TEST(Link, CarriesSeveralShipmentsOfTheLargestSize) {
  ManagerSide manager;
  AgentSide agent(manager);
  ASSERT_EQ(manager.inbox.next().type(), kUp);
  const Message largest = shipment(16 << 20);
  for (int i = 0; i < 9; ++i) manager.send(largest);
  ASSERT_EQ(agent.inbox.next().type(), kUp);
  for (int i = 0; i < 9; ++i) {
    ASSERT_EQ(agent.inbox.next().as<wire::Shipment>().getArchive()[(16 << 20) - 1], 7);
  }
}

TEST(Link, FindsARestartedManagerAndDiscardsWhatWasSentMeanwhile) {
  auto manager = std::make_unique<ManagerSide>();
  const uint16_t port = manager->listener.endpoint().port;
  AgentSide agent(*manager);
  ASSERT_EQ(agent.inbox.next().type(), kUp);
  manager.reset();
  ASSERT_EQ(agent.inbox.next().type(), kDown);
  agent.send(numbered(1));

  manager = std::make_unique<ManagerSide>(LinkLimits{}, port);
  ASSERT_EQ(agent.inbox.next().type(), kUp);
  agent.send(numbered(2));
  ASSERT_EQ(manager->inbox.next().type(), kUp);
  EXPECT_EQ(manager->inbox.next().as<wire::Report>().getSequence(), 2);
}

TEST(Link, RefusesASecondLiveAgentOfOneNameAndKeepsTheFirst) {
  ManagerSide manager({.defend_name_within = 60s});
  AgentSide first(manager);
  ASSERT_EQ(first.inbox.next().type(), kUp);
  EXPECT_THAT(AgentSide(manager).await_refusal(), HasSubstr("another running agent"));
  first.send(numbered(1));
  EXPECT_EQ(manager.inbox.next().type(), kUp);
  EXPECT_EQ(manager.inbox.next().type(), kType<wire::Report>);
}

TEST(Link, LetsARestartedAgentInWithoutWaiting) {
  ManagerSide manager({.defend_name_within = 1h});
  for (int restart = 0; restart < 10; ++restart) {
    AgentSide agent(manager);
    ASSERT_EQ(agent.inbox.next().type(), kUp);
    if (restart > 0) {
      ASSERT_EQ(manager.inbox.next().type(), kDown);
    }
    ASSERT_EQ(manager.inbox.next().type(), kUp);
  }
}

TEST(Link, GivesAFrozenAgentsNameAwayAndHearsNoMoreFromIt) {
  ManagerSide manager({.defend_name_within = 50ms});
  FrozenAgent frozen(manager);
  AgentSide successor(manager);
  for (const uint64_t type : {kUp, kDown, kUp}) ASSERT_EQ(manager.inbox.next().type(), type);
  EXPECT_FALSE(frozen.deliver(kType<wire::Report>, numbered(1).bytes()));
  ASSERT_EQ(successor.inbox.next().type(), kUp);
  successor.send(numbered(2));
  EXPECT_EQ(manager.inbox.next().as<wire::Report>().getSequence(), 2);
}

TEST(Link, NoticesASilentPeer) {
  ManagerSide manager({.ping_after = 20ms, .acknowledge_within = 50ms});
  const FrozenAgent frozen(manager);
  EXPECT_EQ(manager.inbox.next().type(), kUp);
  EXPECT_EQ(manager.inbox.next().type(), kDown);
}

TEST(Link, CutsOffAPeerThatStopsReading) {
  ManagerSide manager({.acknowledge_within = 1h, .queued_bytes = 1 << 20});
  const FrozenAgent frozen(manager);
  ASSERT_EQ(manager.inbox.next().type(), kUp);
  for (int i = 0; i < 40; ++i) manager.send(shipment(100'000));
  EXPECT_EQ(manager.inbox.next().type(), kDown);
}

TEST(Link, RejectsDamagedMessagesAndTheHostsOwn) {
  ManagerSide manager;
  const std::vector<unsigned char> damaged(16, 0x7c);
  EXPECT_TRUE(FrozenAgent(manager).deliver(kType<wire::Report>, numbered(1).bytes()));
  EXPECT_FALSE(FrozenAgent(manager).deliver(kType<wire::Report>, damaged));
  EXPECT_FALSE(FrozenAgent(manager).deliver(kUp, Message::make<wire::LinkUp>().bytes()));
  const std::vector<unsigned char> oversized(kMaxFrameBytes + 8);
  EXPECT_FALSE(FrozenAgent(manager).deliver(kType<wire::Report>, oversized));
}

TEST(Link, RefusesAnotherVersionOrAMalformedName) {
  const ManagerSide manager;
  EXPECT_THAT(AgentSide(manager, {.version = 99}).await_refusal(), HasSubstr("version 99"));
  EXPECT_THAT(AgentSide(manager, {.node = "a b\n:1"}).await_refusal(), HasSubstr("HOST:PORT"));
}

TEST(Link, MovesToAStandbyThatIsElectedWhileTheOldLeaderStaysConnected) {
  ManagerSide first;
  ManagerSide second({}, 0, 0);
  AgentSide agent(first, {.managers = {second.listener.endpoint()}});
  ASSERT_EQ(first.inbox.next().type(), kUp);
  ASSERT_EQ(agent.inbox.next().type(), kUp);
  second.lead(2);
  for (const uint64_t type : {kDown, kUp}) ASSERT_EQ(agent.inbox.next().type(), type);
  agent.send(numbered(1));
  ASSERT_EQ(second.inbox.next().type(), kUp);
  EXPECT_EQ(second.inbox.next().as<wire::Report>().getSequence(), 1);
  EXPECT_EQ(first.inbox.next().type(), kDown);
}

TEST(Link, NeverReturnsToALowerEpochEvenWithNoOtherLeader) {
  ManagerSide deposed({}, 0, 0);
  ManagerSide next({}, 0, 0);
  auto leader = std::make_unique<ManagerSide>(LinkLimits{}, 0, 5);
  AgentSide agent(*leader, {.managers = {deposed.listener.endpoint(), next.listener.endpoint()}});
  ASSERT_EQ(agent.inbox.next().type(), kUp);
  leader.reset();
  ASSERT_EQ(agent.inbox.next().type(), kDown);
  deposed.lead(4);
  ASSERT_EQ(deposed.inbox.next().type(), kUp);
  deposed.send(numbered(4));
  ASSERT_EQ(deposed.inbox.next().type(), kDown);  // The agent has weighed the answer, and left.

  next.lead(6);
  ASSERT_EQ(next.inbox.next().type(), kUp);
  next.send(numbered(6));
  ASSERT_EQ(agent.inbox.next().type(), kUp);
  EXPECT_EQ(agent.inbox.next().as<wire::Report>().getSequence(), 6);
}

TEST(Link, AStandbyHoldsAJoinPastTheTimeAllowedForJoining) {
  ManagerSide standby({.handshake_within = 1s}, 0, 0);
  std::jthread election([&] {
    std::this_thread::sleep_for(1500ms);
    standby.lead(1);
  });
  EXPECT_TRUE(FrozenAgent(standby).deliver(kType<wire::Report>, numbered(1).bytes()));
}

TEST(Listener, APortInUseIsReportedWithItsAddressAndKey) {
  const Listener first({"127.0.0.1", 0}, "a.key", 1);
  EXPECT_THAT(
      [&] { Listener(first.endpoint(), "b.key", 1); },
      testing::ThrowsMessage<InputError>(testing::AllOf(HasSubstr(first.endpoint().to_string()),
                                                        HasSubstr("in use"), HasSubstr("b.key"))));
}

TEST(Endpoint, TakesHostsWithAndWithoutAPort) {
  EXPECT_EQ(parse_endpoint("rm.example:1", 9)->to_string(), "rm.example:1");
  EXPECT_EQ(parse_endpoint("rm", 9)->to_string(), "rm:9");
  EXPECT_EQ(parse_endpoint("[::1]", 9)->to_string(), "[::1]:9");
  EXPECT_EQ(parse_endpoint("[::1]:2", 9)->host, "::1");
  for (const char* bad : {"", ":1", "a:", "a:65536", "a:-1", "::1", "[a]:1", "http://a:1", "a/b"}) {
    EXPECT_FALSE(parse_endpoint(bad, 9)) << bad;
  }
}

}  // namespace
}  // namespace heddle
