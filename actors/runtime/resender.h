#pragma once

#include "actors/runtime/alarm.h"

namespace heddle {

// A retry timer with exponential backoff: 1 s, doubling up to 8 s.
class Backoff {
 public:
  Backoff(Context& context, Alarm& alarm) : context_(context), alarm_(alarm) {}

  // Resets the wait to the shortest. A retry that is already due sooner keeps its time.
  void start();
  void stop();
  // Call on every tick. True if it is time to retry, in which case the next wait has begun.
  bool due();

 private:
  Context& context_;
  Alarm& alarm_;
  std::optional<Time> deadline_;
  Timeout timeout_;
  Duration wait_{};
};

// At-least-once delivery: keeps one message in flight, and resends it until the owner calls
// delivered(). The owner merges later changes until then, which bounds the receiver's mailbox.
class Resender {
 public:
  Resender(Context& context, Alarm& alarm, Address to)
      : context_(context), backoff_(context, alarm), to_(std::move(to)) {}

  bool idle() const { return !message_; }
  // Replaces any message in flight.
  void send(Message message);
  void delivered();
  void tick();

 private:
  Context& context_;
  Backoff backoff_;
  Address to_;
  Message message_;
};

}  // namespace heddle
