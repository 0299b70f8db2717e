#pragma once

#include <optional>

#include "actors/runtime/actor.h"

namespace heddle {

// Wakes an actor at its deadlines. Timers cannot be cancelled, so set_for() starts one only if none
// is due sooner, and later deadlines are not remembered. On wire::Tick the actor calls rang(), does
// what is due, and calls set_for() again for what is not.
class Alarm {
 public:
  explicit Alarm(Context& context) : context_(context) {}

  void set_for(Time when);
  void rang();

 private:
  Context& context_;
  std::vector<Time> pending_;  // The soonest last.
};

}  // namespace heddle
