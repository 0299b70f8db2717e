#pragma once

#include <optional>
#include <vector>

#include "actors/runtime/actor.h"

namespace heddle {

// Wakes an actor at its deadlines. set_for() starts a timer only if none
// is due sooner, and later deadlines are not remembered. On wire::Tick the actor calls rang(), does
// what is due, and calls set_for() again for what is not.
class Alarm {
 public:
  explicit Alarm(Context& context) : context_(context) {}

  void set_for(Time when);
  // For a deadline that is seldom reached. It wakes the actor only if the result is still held.
  [[nodiscard]] Timeout set_while_held(Time when);
  void rang();

 private:
  Context& context_;
  std::vector<Time> pending_;  // The soonest last.
};

}  // namespace heddle
