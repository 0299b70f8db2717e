#include "actors/net/rpc/rpc_server.h"

#include <gtest/gtest.h>

#include <list>

#include "actors/net/rpc/frame_stream.h"
#include "actors/net/rpc/frames.h"
#include "actors/net/rpc/rpc_client.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/listener.h"
#include "actors/security/principal.h"
#include "actors/security/simple/simple_authenticator.h"
#include "actors/security/tokens/token_authenticator.h"
#include "actors/security/user_credentials.h"
#include "tests/actors/net/manual_clock.h"

namespace heddle::hadoop {
namespace {

using namespace std::chrono_literals;

std::string greeting() {
  pb::ConnectionContext context;
  context.mutable_user()->set_effective("ana");
  return make_preamble(false) +
         make_frame({call_header(kContextCall, ""), context.SerializeAsString()});
}

std::string held_call(int32_t id, std::string_view body = "") {
  pb::MethodHeader method;
  method.set_protocol("p");
  method.set_method("hold");
  method.set_version(kProtocolVersion);
  return make_frame({call_header(id, ""), method.SerializeAsString(), body});
}

// A call is answered only when a test does it.
class RpcLimitsTest : public ManualClockTest {
 protected:
  ~RpcLimitsTest() noexcept override = default;

  struct Peer {
    ByteBudget budget{SIZE_MAX};
    std::optional<FrameStream> stream;
    kj::Promise<void> served = nullptr;
  };

  Peer& connect(const std::string& bytes) {
    auto pipe = kj::newTwoWayPipe();
    Peer& peer = peers_.emplace_back();
    peer.stream.emplace(kj::mv(pipe.ends[0]), peer.budget);
    peer.served = server_.serve(kj::mv(pipe.ends[1]), timer_, "127.0.0.1").eagerlyEvaluate(nullptr);
    send(peer, bytes);
    return peer;
  }

  void send(Peer& peer, const std::string& bytes) {
    const auto writing = peer.stream->write(bytes);
    wait_.poll();
  }

  pb::ReplyHeader next_reply(Peer& peer) {
    auto header = parse_reply_frame(peer.stream->read_frame(SIZE_MAX).wait(wait_)).value().header;
    wait_.poll();
    return header;
  }

  bool is_closed_after(Peer& peer, Duration span) {
    timer_.advanceTo(timer_.now() + to_kj(span));
    return peer.served.poll(wait_);
  }

  kj::Promise<std::string> hold() {
    auto call = kj::newPromiseAndFulfiller<std::string>();
    held_.push_back(kj::mv(call.fulfiller));
    return kj::mv(call.promise);
  }

  const SimpleAuthenticator authenticator_;
  std::vector<kj::Own<kj::PromiseFulfiller<std::string>>> held_;
  RpcServer server_{{{"p", {{"hold", [this](const Call&) { return hold(); }}}}},
                    authenticator_,
                    {.arriving_bytes = 1'500'000, .calls_in_flight = 3, .unread_bytes = 1'500'000}};
  std::list<Peer> peers_;
};

TEST_F(RpcLimitsTest, APeerThatNeverSaysWhoItIsHasAMinute) {
  Peer& peer = connect(make_preamble(false));
  EXPECT_FALSE(is_closed_after(peer, 59s));
  EXPECT_TRUE(is_closed_after(peer, 1s));
}

TEST_F(RpcLimitsTest, APingKeepsAConnectionAndHalfAFrameDoesNot) {
  Peer& peer = connect(greeting());
  EXPECT_FALSE(is_closed_after(peer, 4min));
  send(peer, make_frame({call_header(kPingCall, "")}));
  EXPECT_FALSE(is_closed_after(peer, 4min));
  send(peer, held_call(1).substr(0, 9));
  EXPECT_TRUE(is_closed_after(peer, 1min));
}

TEST_F(RpcLimitsTest, CallsAreServedTogetherUpToTheLimitAndAnsweredInAnyOrder) {
  Peer& peer = connect(greeting() + held_call(0) + held_call(1) + held_call(2) + held_call(3));
  ASSERT_EQ(held_.size(), 3);
  held_[2]->fulfill("");
  EXPECT_EQ(next_reply(peer).call_id(), 2);
  EXPECT_EQ(held_.size(), 4);
}

TEST_F(RpcLimitsTest, LargeFramesShareABudgetThatSmallOnesDoNotNeed) {
  const std::string large = held_call(0, std::string(1'000'000, 'x'));
  Peer& slow = connect(greeting() + large.substr(0, large.size() - 1));
  EXPECT_EQ(next_reply(connect(greeting() + large)).error_class(), errors::kRetriable);
  connect(greeting() + held_call(0, std::string(60'000, 'x')));
  EXPECT_EQ(held_.size(), 1);
  send(slow, large.substr(large.size() - 1));
  connect(greeting() + large);
  EXPECT_EQ(held_.size(), 3);
}

TEST_F(RpcLimitsTest, ALargeFrameThatStallsGivesItsShareBackAfterAMinute) {
  const std::string large = held_call(0, std::string(1'000'000, 'x'));
  Peer& slow = connect(greeting() + large.substr(0, large.size() - 1));
  EXPECT_FALSE(is_closed_after(slow, 60s));
  EXPECT_EQ(next_reply(slow).error_message().find("a frame of"), 0);
  connect(greeting() + large);
  EXPECT_EQ(held_.size(), 1);
}

TEST_F(RpcLimitsTest, UnreadRepliesShareABudgetThatSmallOnesDoNotNeed) {
  Peer& deaf = connect(greeting() + held_call(0));
  Peer& reader = connect(greeting());
  const auto answer_with = [&](size_t bytes) {
    send(reader, held_call(1));
    held_.back()->fulfill(std::string(bytes, 'x'));
    return next_reply(reader).error_class();
  };
  held_[0]->fulfill(std::string(1'500'000, 'x'));
  wait_.poll();
  EXPECT_EQ(answer_with(100'000), errors::kRetriable);
  EXPECT_EQ(answer_with(60'000), "");
  EXPECT_FALSE(is_closed_after(deaf, 59s));
  EXPECT_TRUE(is_closed_after(deaf, 1s));
  deaf.served.wait(wait_);
  EXPECT_EQ(answer_with(2'000'000), "");  // Alone, it may be larger than the budget.
  EXPECT_EQ(answer_with(2'000'000), "");
}

TEST(RpcClient, ProvesATokenOfAnyAllowedLengthAndReportsARefusal) {
  auto io = kj::setupAsyncIo();
  const TokenAuthenticator authenticator(
      [](std::string_view) { return std::optional<std::string>("secret"); });
  RpcServer server(
      {{"p",
        {{"who", [](const Call& call) { return kj::Promise<std::string>(call.caller.token); }}}}},
      authenticator);
  Listener listener({"127.0.0.1", 0}, "", 10);
  const auto serving = listener.accept_for(io, server).eagerlyEvaluate(nullptr);
  const auto call = [&](const std::string& identifier, const char* password) {
    return call_remote(*io.provider, listener.endpoint(),
                       {"p", "who", "",
                        identifier.empty() ? simple_credentials({.user = "ana"})
                                           : token_credentials(identifier, password)})
        .catch_([](kj::Exception&& failure) { return remote_error_of(failure).value().java_class; })
        .wait(io.waitScope);
  };
  for (const size_t length : {1, 20, 720}) {
    EXPECT_EQ(call(std::string(length, '\xfb'), "secret"), std::string(length, '\xfb'));
  }
  EXPECT_EQ(call(std::string(721, 'x'), "secret"), errors::kInvalidToken);
  EXPECT_EQ(call("id", "guess"), errors::kSasl);
  EXPECT_EQ(call("", ""), errors::kAccessControl);
}

}  // namespace
}  // namespace heddle::hadoop
