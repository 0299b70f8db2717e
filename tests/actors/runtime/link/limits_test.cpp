#include <gtest/gtest.h>

#include <list>

#include "actors/runtime/link/io_threads.h"
#include "actors/runtime/link/streams.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

// Time passes only when a test says so.
class MeteredStreamTest : public testing::Test {
 protected:
  ~MeteredStreamTest() noexcept override = default;

  kj::AsyncIoStream& connect(std::shared_ptr<ByteClaim> unread = nullptr) {
    auto pipe = kj::newTwoWayPipe();
    peers_.push_back(kj::mv(pipe.ends[0]));
    return *streams_.emplace_back(
        metered(kj::mv(pipe.ends[1]), timer_, 30s, budget_, std::move(unread)));
  }

  kj::Promise<void> read(size_t bytes) { return connect().read(buffer_.data(), bytes); }
  void pass(Duration span) { timer_.advanceTo(timer_.now() + to_kj(span)); }

  kj::EventLoop loop_;
  kj::WaitScope wait_{loop_};
  kj::TimerImpl timer_{kj::origin<kj::TimePoint>()};
  ByteBudget budget_{1'000'000};
  std::string buffer_ = std::string(1'000'000, 'x');
  std::list<kj::Own<kj::AsyncIoStream>> peers_;
  std::list<kj::Own<kj::AsyncIoStream>> streams_;
};

TEST_F(MeteredStreamTest, AStalledLargeFrameHoldsTheBudgetOnlyUntilItsTimeIsUp) {
  auto stalled = read(1'000'000);
  auto small = read(60'000);
  EXPECT_THROW(read(100'000).wait(wait_), kj::Exception);
  pass(30s);
  EXPECT_THROW(stalled.wait(wait_), kj::Exception);
  EXPECT_FALSE(small.poll(wait_));
  EXPECT_FALSE(read(1'000'000).poll(wait_));
}

TEST_F(MeteredStreamTest, AReplyCountsUntilItIsReadAndMustBeReadInTime) {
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

}  // namespace
}  // namespace heddle
