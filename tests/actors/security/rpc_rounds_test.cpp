#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <list>

#include "actors/net/rpc/frame_stream.h"
#include "actors/net/rpc/frames.h"
#include "actors/net/rpc/rpc_client.h"
#include "actors/net/rpc/rpc_server.h"
#include "actors/net/sockets/listener.h"
#include "actors/security/simple/simple_authenticator.h"
#include "actors/security/user_credentials.h"
#include "tests/actors/net/manual_clock.h"
#include "tests/actors/security/three_rounds.h"

namespace heddle::hadoop {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::HasSubstr;

Protocols echo_protocol() {
  return {{"p", {{"echo", [](const Call& call) {
                    return kj::Promise<std::string>(call.caller.user.name + ": " +
                                                    std::string(call.request));
                  }}}}};
}

// The client here is spelled out step by step, so that it shares no code with the server's SASL.
class RpcRoundsTest : public ManualClockTest {
 protected:
  ~RpcRoundsTest() noexcept override = default;

  struct Client {
    ByteBudget budget{SIZE_MAX};
    std::optional<FrameStream> stream;
    three_rounds::Layer layer;
    kj::Promise<void> served = nullptr;
  };

  Client& connect() {
    auto pipe = kj::newTwoWayPipe();
    Client& client = clients_.emplace_back();
    client.stream.emplace(kj::mv(pipe.ends[0]), client.budget);
    client.served =
        server_.serve(kj::mv(pipe.ends[1]), timer_, "192.0.2.1").eagerlyEvaluate(nullptr);
    send(client, make_preamble(true));
    return client;
  }

  void send(Client& client, const std::string& bytes) {
    const auto writing = client.stream->write(bytes);
    wait_.poll();
  }

  void send_step(Client& client, int state, const std::string& token) {
    pb::SaslStep step;
    step.set_state(static_cast<pb::SaslStep::State>(state));
    step.set_token(token);
    if (state == 2) step.add_offers()->set_method(three_rounds::kMethod);
    send(client, make_frame({call_header(-33, ""), step.SerializeAsString()}));
  }

  pb::SaslStep next_step(Client& client, int state) {
    const auto reply = parse_reply_frame(client.stream->read_frame(SIZE_MAX).wait(wait_)).value();
    EXPECT_EQ(static_cast<int32_t>(reply.header.call_id()), -33);
    EXPECT_EQ(reply.header.status(), pb::ReplyHeader::SUCCESS) << reply.header.error_message();
    pb::SaslStep step;
    EXPECT_TRUE(parse_into(step, reply.body));
    EXPECT_EQ(step.state(), state);
    wait_.poll();
    return step;
  }

  Client& begin_as(const std::string& name) {
    Client& client = connect();
    send_step(client, 1, "");
    EXPECT_EQ(next_step(client, 1).offers(0).service(), "rm");
    send_step(client, 2, name);
    return client;
  }

  Client& finish(Client& client) {
    EXPECT_THAT(next_step(client, 3).token(), HasSubstr("hello"));
    send_step(client, 4, "");
    EXPECT_EQ(next_step(client, 3).token(), "wrap?");
    send_step(client, 4, "agreed");
    EXPECT_FALSE(next_step(client, 0).has_token());
    return client;
  }

  void send_wrapped(Client& client, std::string_view plain) {
    send_step(client, 5, client.layer.wrap(plain));
  }

  // The body of the reply, or the class of its error.
  std::string next_wrapped_reply(Client& client) {
    std::string plain;
    while (plain.size() < kFrameLengthBytes ||
           plain.size() < kFrameLengthBytes + frame_length(plain)) {
      plain += client.layer.unwrap(next_step(client, 5).token());
    }
    const auto reply = parse_reply_frame(std::string_view(plain).substr(kFrameLengthBytes)).value();
    return reply.header.error_class() + std::string(reply.body);
  }

  static std::string context() { return make_frame({call_header(kContextCall, ""), ""}); }
  static std::string echo(int32_t id, std::string_view body) {
    pb::MethodHeader method;
    method.set_protocol("p");
    method.set_method("echo");
    method.set_version(kProtocolVersion);
    return make_frame({call_header(id, ""), method.SerializeAsString(), body});
  }

  three_rounds::Server authenticator_;
  RpcServer server_{echo_protocol(),
                    authenticator_,
                    {.frame_bytes = 1'000'000, .untrusted = {.total = 2, .per_address = 2}}};
  std::list<Client> clients_;
};

TEST_F(RpcRoundsTest, FramesMayShareAPacketOrSpanSeveral) {
  Client& client = finish(begin_as("ana"));
  const std::string second = echo(1, "two");
  send_wrapped(client, context() + echo(0, "one") + second.substr(0, 2));
  EXPECT_EQ(next_wrapped_reply(client), "ana: one");
  send_wrapped(client, second.substr(2, 5));
  send_wrapped(client, second.substr(7));
  EXPECT_EQ(next_wrapped_reply(client), "ana: two");
}

TEST_F(RpcRoundsTest, APacketMayBeAsLargeAsAFrameAndNoLarger) {
  Client& client = finish(begin_as("ana"));
  const std::string large = three_rounds::varied_bytes(900'000);
  send_wrapped(client, context() + echo(0, large));
  EXPECT_TRUE(next_wrapped_reply(client) == "ana: " + large);
  send(client, "\x00\x20\x00\x00"s);
  EXPECT_EQ(next_wrapped_reply(client), errors::kRpcServer);
}

TEST_F(RpcRoundsTest, ARepeatedPacketOrAnUnwrappedFrameEndsTheConnection) {
  Client& repeating = finish(begin_as("ana"));
  const std::string packet = repeating.layer.wrap(context());
  send_step(repeating, 5, packet);
  send_step(repeating, 5, packet);
  EXPECT_EQ(next_wrapped_reply(repeating), errors::kSasl);

  Client& plain = finish(begin_as("ana"));
  send_wrapped(plain, context());
  send(plain, echo(0, "bare"));
  EXPECT_EQ(next_wrapped_reply(plain), errors::kRpcServer);
}

TEST_F(RpcRoundsTest, ASlowCheckStallsNoOtherCallerAndIsBounded) {
  std::vector<kj::Own<kj::PromiseFulfiller<void>>> checks;
  authenticator_.check = [&checks](const std::string& name) -> kj::Promise<void> {
    if (name != "slow") return kj::READY_NOW;
    auto check = kj::newPromiseAndFulfiller<void>();
    checks.push_back(kj::mv(check.fulfiller));
    return kj::mv(check.promise);
  };
  Client& late = begin_as("slow");
  Client& quick = finish(begin_as("ana"));
  send_wrapped(quick, context() + echo(0, "now"));
  EXPECT_EQ(next_wrapped_reply(quick), "ana: now");

  // Two callers may be unknown at once, and `quick` is not one of them.
  Client& never = begin_as("slow");
  EXPECT_TRUE(connect().served.poll(wait_));

  checks.at(0)->fulfill();
  send_wrapped(finish(late), context() + echo(0, "at last"));
  EXPECT_EQ(next_wrapped_reply(late), "slow: at last");
  pass(60s);
  EXPECT_TRUE(never.served.poll(wait_));
  never.served.wait(wait_);
  EXPECT_FALSE(checks.at(1)->isWaiting());
}

// The reply, or the refusal's message.
std::string echo_through(const Authenticator& authenticator, CredentialsPtr credentials,
                         const std::string& request) {
  auto io = kj::setupAsyncIo();
  RpcServer server(echo_protocol(), authenticator);
  Listener listener({"127.0.0.1", 0}, "", 10);
  const auto serving = listener.accept_for(io, server).eagerlyEvaluate(nullptr);
  return call_remote(*io.provider, listener.endpoint(),
                     {"p", "echo", request, std::move(credentials)})
      .catch_([](kj::Exception&& failure) { return remote_error_of(failure).value().message; })
      .wait(io.waitScope);
}

TEST(RpcClientRounds, CarryALargeCallAndReportRefusals) {
  const three_rounds::Server server;
  const std::string large = three_rounds::varied_bytes(300'000);
  EXPECT_TRUE(echo_through(server, three_rounds::credentials("ana"), large) == "ana: " + large);
  EXPECT_EQ(echo_through(server, three_rounds::credentials("mallory"), ""), "mallory is unknown");
  EXPECT_EQ(echo_through(server, simple_credentials({.user = "ana"}), ""), "prove yourself");
}

// It reports success without having proved itself.
class HastyServer final : public three_rounds::Server {
  struct DoneAtOnce final : Exchange {
    kj::Promise<Step> step(std::string name) override {
      return Step{.token = "hello " + name, .done = true};
    }
  };
  std::vector<Offer> offers(const Peer& peer, const Claim& claim) const override {
    std::vector<Offer> offered = Server::offers(peer, claim);
    offered[0].exchange = std::make_unique<DoneAtOnce>();
    return offered;
  }
};

TEST(RpcClientRounds, SendNothingToAServerThatSkipsThem) {
  const CredentialsPtr ana = three_rounds::credentials("ana");
  EXPECT_EQ(echo_through(SimpleAuthenticator(), ana, ""), "the peer does not check rounds");
  EXPECT_EQ(echo_through(HastyServer(), ana, ""), "the peer does not check rounds");
}

}  // namespace
}  // namespace heddle::hadoop
