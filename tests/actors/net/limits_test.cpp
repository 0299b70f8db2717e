#include <gtest/gtest.h>

#include <list>

#include "actors/net/sockets/gathering_stream.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/streams.h"
#include "tests/actors/net/manual_clock.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

class LinkLimitsTest : public ManualClockTest {
 protected:
  ~LinkLimitsTest() noexcept override = default;

  kj::AsyncIoStream& connect(std::shared_ptr<ByteClaim> unread = nullptr) {
    auto pipe = kj::newTwoWayPipe();
    peers_.push_back(kj::mv(pipe.ends[0]));
    return *streams_.emplace_back(
        metered(kj::mv(pipe.ends[1]), timer_, 30s, budget_, std::move(unread)));
  }

  kj::Promise<void> read(size_t bytes) { return connect().read(buffer_.data(), bytes); }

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
