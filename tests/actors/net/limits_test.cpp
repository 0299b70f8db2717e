#include <gtest/gtest.h>

#include <fstream>
#include <list>

#include "actors/net/link/link_greeter.h"
#include "actors/net/sockets/gathering_stream.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/streams.h"
#include "actors/net/tls/certificate.h"
#include "policies/config/files/properties.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

// Time passes only when a test says so.
class LinkLimitsTest : public testing::Test {
 protected:
  ~LinkLimitsTest() noexcept override = default;

  kj::AsyncIoStream& connect(std::shared_ptr<ByteClaim> unread = nullptr) {
    auto pipe = kj::newTwoWayPipe();
    peers_.push_back(kj::mv(pipe.ends[0]));
    return *streams_.emplace_back(
        metered(kj::mv(pipe.ends[1]), timer_, 30s, budget_, std::move(unread)));
  }

  kj::Promise<void> read(size_t bytes) { return connect().read(buffer_.data(), bytes); }
  void pass(Duration span) {
    wait_.poll();
    timer_.advanceTo(timer_.now() + to_kj(span));
    look_at_sockets(100);
  }
  // As far as timers can tell.
  void look_at_sockets(int times) {
    for (wait_.poll(); times > 0; --times) {
      timer_.advanceTo(timer_.now());
      wait_.poll();
    }
  }

  kj::EventLoop loop_;
  kj::WaitScope wait_{loop_};
  kj::TimerImpl timer_{kj::origin<kj::TimePoint>()};
  ByteBudget budget_{1'000'000};
  std::string buffer_ = std::string(1'000'000, 'x');
  std::list<kj::Own<kj::AsyncIoStream>> peers_;
  std::list<kj::Own<kj::AsyncIoStream>> streams_;
};

TEST_F(LinkLimitsTest, AStalledLargeFrameHoldsTheBudgetOnlyUntilItsTimeIsUp) {
  auto stalled = read(1'000'000);
  auto small = read(60'000);
  EXPECT_THROW(read(100'000).wait(wait_), kj::Exception);
  pass(30s);
  EXPECT_THROW(stalled.wait(wait_), kj::Exception);
  EXPECT_FALSE(small.poll(wait_));
  EXPECT_FALSE(read(1'000'000).poll(wait_));
}

TEST_F(LinkLimitsTest, AReplyCountsUntilItIsReadAndMustBeReadInTime) {
  const auto unread = std::make_shared<ByteClaim>(budget_);
  kj::AsyncIoStream& stream = connect(unread);
  ASSERT_TRUE(unread->grow_for_reply(300'000));
  auto writing = stream.write(buffer_.data(), 300'000);
  EXPECT_FALSE(unread->grow_for_reply(100'000));  // It holds over a quarter already.
  std::string received(300'000, ' ');
  peers_.back()->read(received.data(), received.size()).wait(wait_);
  writing.wait(wait_);
  EXPECT_EQ(budget_.bytes, 0);

  writing = stream.write(buffer_.data(), 300'000);
  pass(30s);
  EXPECT_THROW(writing.wait(wait_), kj::Exception);
}

std::shared_ptr<LinkTls> managers_tls() {
  std::string folder = testing::TempDir() + "link-XXXXXX";
  EXPECT_NE(mkdtemp(folder.data()), nullptr);
  KJ_DEFER(std::filesystem::remove_all(folder));
  const PrivateKey key = PrivateKey::generate();
  const std::chrono::days day(1);
  const auto authority = Certificate::issue({LinkRole::authority, "a"}, key, day, nullptr, key);
  std::ofstream(folder + "/authority.crt") << authority.pem();
  std::ofstream(folder + "/manager.crt")
      << Certificate::issue({LinkRole::manager, "rm"}, key, day, &authority, key).pem();
  std::ofstream(folder + "/manager.key") << key.pem();
  std::filesystem::permissions(folder + "/manager.key", std::filesystem::perms::owner_read);
  Properties site;
  site.set(LinkTls::kKey, folder);
  return LinkTls::for_manager(site);
}

TEST_F(LinkLimitsTest, HandshakesTakeTurnsOfBoundedLengthAndFewMayWait) {
  LinkGreeter greeter(
      managers_tls(),
      {.greet_within = 10s, .handshake_spacing = 3s, .waiting_handshakes = 3, .turn_within = 14s});
  const auto begin_handshake = [&] {
    auto pipe = kj::newTwoWayPipe();
    auto outcome = greeter.greet(kj::mv(pipe.ends[1]), timer_)
                       .then([](auto&&) { return std::string("greeted"); },
                             [](kj::Exception&& failure) { return cause_of(failure); })
                       .eagerlyEvaluate(nullptr);
    peers_.emplace_back(kj::mv(pipe.ends[0]))->write("\x16", 1).wait(wait_);
    pass(0s);
    return outcome;
  };
  const auto has_ended = [&](kj::Promise<std::string>& outcome, std::string_view words) {
    return outcome.poll(wait_) && outcome.wait(wait_).find(words) != std::string::npos;
  };
  auto first = begin_handshake();
  auto second = begin_handshake();
  auto third = begin_handshake();
  auto fourth = begin_handshake();
  EXPECT_TRUE(has_ended(fourth, "too many"));
  pass(9s);  // The thread was busy, and still only the first starts.
  pass(3s);  // The second starts.
  pass(2s);
  EXPECT_TRUE(has_ended(third, "too many"));
  pass(5s);
  EXPECT_TRUE(has_ended(first, "stalled"));
  EXPECT_FALSE(second.poll(wait_));
  pass(3s);
  EXPECT_TRUE(has_ended(second, "stalled"));
}

TEST_F(LinkLimitsTest, AHandshakeWaitsUntilManyReadySocketsCouldBeServed) {
  LinkGreeter greeter(managers_tls(), {.handshake_spacing = 0s});
  auto pipe = kj::newTwoWayPipe();
  auto greeted = greeter.greet(kj::mv(pipe.ends[1]), timer_).eagerlyEvaluate(nullptr);
  pipe.ends[0]->write("\x16", 1).wait(wait_);
  auto second_byte_is_read = pipe.ends[0]->write("\x03", 1);
  look_at_sockets(10);
  EXPECT_FALSE(second_byte_is_read.poll(wait_));
  look_at_sockets(10);
  EXPECT_TRUE(second_byte_is_read.poll(wait_));
}

TEST_F(LinkLimitsTest, SmallWritesArriveAsOneAndBeforeALargeOne) {
  auto pipe = kj::newTwoWayPipe();
  auto stream = gathering(kj::mv(pipe.ends[1]));
  const std::string large(10'000, 'z');
  auto writing = stream->write("ab", 2)
                     .then([&] { return stream->write("cd", 2); })
                     .then([&] { return stream->write(large.data(), large.size()); })
                     .eagerlyEvaluate(nullptr);
  ASSERT_EQ(pipe.ends[0]->tryRead(buffer_.data(), 1, buffer_.size()).wait(wait_), 4U);
  pipe.ends[0]->read(&buffer_[4], large.size()).wait(wait_);
  writing.wait(wait_);
  EXPECT_TRUE(buffer_.starts_with("abcd" + large));
}

TEST_F(LinkLimitsTest, SmallWritesWaitOnceAFewKibibytesGoUnread) {
  auto pipe = kj::newTwoWayPipe();
  auto stream = gathering(kj::mv(pipe.ends[1]));
  int writes = 0;
  while (writes < 100 && stream->write(buffer_.data(), 1000).poll(wait_)) ++writes;
  EXPECT_GT(writes, 1);
  EXPECT_LT(writes, 10);
}

}  // namespace
}  // namespace heddle
