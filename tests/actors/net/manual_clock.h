#pragma once

#include <gtest/gtest.h>
#include <kj/timer.h>

#include "actors/net/sockets/io_threads.h"

namespace heddle {

// An event loop in which time passes only when a test says so.
class ManualClockTest : public testing::Test {
 protected:
  ~ManualClockTest() noexcept override = default;

  void pass(Duration span) {
    wait_.poll();
    timer_.advanceTo(timer_.now() + to_kj(span));
    poll_sockets(100);
  }
  // There are no sockets, but timers fire as if the loop had polled them.
  void poll_sockets(int times) {
    for (wait_.poll(); times > 0; --times) {
      timer_.advanceTo(timer_.now());
      wait_.poll();
    }
  }

  kj::EventLoop loop_;
  kj::WaitScope wait_{loop_};
  kj::TimerImpl timer_{kj::origin<kj::TimePoint>()};
};

}  // namespace heddle
