#include "actors/agent/machine_thread.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <future>
#include <thread>

namespace heddle {
namespace {

using namespace std::chrono_literals;

TEST(MachineThread, JobsThatArriveWhileItIsBusyRunInOrderAndShareOneBatch) {
  std::string ran;
  std::promise<void> done;
  MachineThread thread([&] {
    ran += '|';
    if (ran.ends_with("c|")) done.set_value();
  });
  thread.start([&] {
    for (const char name : {'a', 'b', 'c'}) thread.post([&, name] { ran += name; });
  });
  ASSERT_EQ(done.get_future().wait_for(30s), std::future_status::ready);
  thread.stop();
  thread.post([&] { ran += "late"; });
  EXPECT_EQ(ran, "|abc|");
}

TEST(MachineThread, SeesAnEndOfFileThatCameBeforeItWatched) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC), 0);
  close(ends[1]);
  std::promise<void> done;
  MachineThread thread([] {});
  thread.start([&] {
    thread.when_readable(ends[0], [&] {
      close(ends[0]);
      done.set_value();
    });
  });
  EXPECT_EQ(done.get_future().wait_for(30s), std::future_status::ready);
}

TEST(MachineThread, ADelayCountsFromTheCallEvenAfterAJobHasBlocked) {
  std::promise<std::chrono::nanoseconds> waited;
  MachineThread thread([] {});
  thread.start([&] {
    std::this_thread::sleep_for(50ms);
    thread.after(50ms, [&, called = std::chrono::steady_clock::now()] {
      waited.set_value(std::chrono::steady_clock::now() - called);
    });
  });
  EXPECT_GE(waited.get_future().get(), 50ms);
}

TEST(MachineThread, PassesOnTheFailureOfItsFirstJob) {
  MachineThread thread([] {});
  EXPECT_THROW(thread.start([] { throw std::out_of_range("first"); }), std::out_of_range);
}

}  // namespace
}  // namespace heddle
