#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <mutex>

#include "actors/gateway/client/client_service.h"
#include "actors/net/link/agent_link.h"
#include "actors/net/link/link_server.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/listener.h"
#include "actors/net/sockets/streams.h"
#include "actors/runtime/caf/caf_host.h"
#include "actors/security/simple/simple_authenticator.h"
#include "messages/internal/runtime.capnp.h"
#include "messages/link/agent.capnp.h"
#include "tests/actors/net/inbox.h"
#include "tests/actors/security/three_rounds.h"
#include "tools/client/manager_client.h"

namespace heddle {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// It keeps every byte that the server reads from its sockets.
class TappedServer final : public three_rounds::Server {
 public:
  bool has_read(std::string_view text) const {
    const std::lock_guard lock(mutex_);
    return read_.find(text) != std::string::npos;
  }

 private:
  struct Tap final : ForwardingStream {
    Tap(OwnStream stream, const TappedServer& server)
        : ForwardingStream(kj::mv(stream)), server(server) {}
    kj::Promise<size_t> tryRead(void* buffer, size_t least, size_t most) override {
      return ForwardingStream::tryRead(buffer, least, most).then([this, buffer](size_t count) {
        const std::lock_guard lock(server.mutex_);
        server.read_.append(static_cast<const char*>(buffer), count);
        return count;
      });
    }
    const TappedServer& server;
  };

  kj::Promise<Accepted> secure(Accepted accepted, kj::Timer&) const override {
    accepted.stream = kj::heap<Tap>(kj::mv(accepted.stream), *this);
    return accepted;
  }

  mutable std::mutex mutex_;
  mutable std::string read_;
};

// The client link, answering each request with its caller and the host that it names.
struct EchoingManager {
  explicit EchoingManager(const Authenticator& authenticator) : service(answer, authenticator) {}

  static kj::Promise<Message> answer(kj::Timer&, const Principal& caller, const Message& request) {
    return Message::make<wire::Reply>([&](wire::Reply::Builder out) {
      auto lines = out.initWarnings(2);
      lines.set(0, caller.user.name);
      lines.set(1, request.as<wire::Request>().getLabelHost().getHost());
    });
  }

  std::string echo(CredentialsPtr credentials, const std::string& text) const {
    const Message reply =
        ManagerClient({listener.endpoint()}, std::move(credentials)).call([&](auto request) {
          request.initLabelHost().setHost(text);
        });
    const auto lines = reply.as<wire::Reply>().getWarnings();
    return fmt::format("{}: {}", view(lines[0]), view(lines[1]));
  }

  Listener listener{{"127.0.0.1", 0}, "a.key", 10};
  ClientService service;
  IoThreads thread{1, [this](kj::AsyncIoContext& io) { return listener.accept_for(io, service); }};
};

TEST(ClientLinkRounds, ProveTheCallerAndWrapBothDirections) {
  const TappedServer server;
  const EchoingManager manager(server);
  const std::string large = "secret" + three_rounds::varied_bytes(300'000);
  EXPECT_TRUE(manager.echo(three_rounds::credentials("ana"), large) == "ana: " + large);
  EXPECT_TRUE(server.has_read("terces"));
  EXPECT_FALSE(server.has_read("secret"));
}

TEST(ClientLinkRounds, ReportRefusalsFromEitherSide) {
  const auto is_refused = [](const Authenticator& server, CredentialsPtr credentials,
                             const char* words) {
    EXPECT_THAT([&] { EchoingManager(server).echo(credentials, ""); },
                ThrowsMessage<InputError>(testing::StrEq(words)));
  };
  is_refused(three_rounds::Server(), three_rounds::credentials("mallory"), "mallory is unknown");
  is_refused(three_rounds::Server(), simple_credentials({.user = "ana"}), "prove yourself");
  is_refused(SimpleAuthenticator(), three_rounds::credentials("ana"),
             "the peer does not check rounds");
}

TEST(AgentLinkRounds, ProveTheAgentAndWrapItsMessages) {
  const Address node(ActorKind::node, "n:1");
  const Address agent(ActorKind::agent, "n:1");
  Inbox at_manager;
  Inbox at_agent;
  const auto managers_host = make_caf_host({.threads = 1, .log_level = LogLevel::error});
  const auto agents_host = make_caf_host({.threads = 1, .log_level = LogLevel::error});
  managers_host->open_port(node, at_manager.port());
  agents_host->open_port(agent, at_agent.port());
  const TappedServer authenticator;
  Listener listener({"127.0.0.1", 0}, "a.key", 10);
  LinkServer server(*managers_host, authenticator);
  server.lead({7, 1}, [&](std::string_view) { return Address(node); });
  const IoThreads thread(1,
                         [&](kj::AsyncIoContext& io) { return listener.accept_for(io, server); });
  const AgentLink link(*agents_host, {.managers = {listener.endpoint()},
                                      .node = "n:1",
                                      .credentials = three_rounds::credentials("node")});

  ASSERT_EQ(at_manager.next().type(), kType<wire::LinkUp>);
  ASSERT_EQ(at_agent.next().type(), kType<wire::LinkUp>);
  agents_host->post(agent, Address(ActorKind::link, "n:1"),
                    Message::make<wire::Report>([](auto report) { report.setSequence(42); }));
  EXPECT_EQ(at_manager.next().as<wire::Report>().getSequence(), 42);
  EXPECT_TRUE(authenticator.has_read("1:n"));
  EXPECT_FALSE(authenticator.has_read("n:1"));
}

}  // namespace
}  // namespace heddle
