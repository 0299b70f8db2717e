#pragma once

#include <deque>

#include "messages/internal/queries.capnp.h"
#include "messages/message.h"
#include "policies/model/time.h"

namespace heddle {

// The cluster's use at each tick of the last hours. The views change only when a message comes, so
// a sample taken just before that stands for every tick since the last one, and needs no timer.
class UseHistory {
 public:
  static constexpr std::chrono::seconds kTick{5};
  static constexpr std::chrono::seconds kSpan = std::chrono::hours(6);
  static constexpr int64_t kMostSteps = 360;

  bool wants_sample(Time now) const;
  // `use` is a wire::ClusterUse.
  void add(Time now, Message use);
  // Up to the last sample, in as few ticks a step as kMostSteps allows.
  void write(std::chrono::seconds span, wire::UseHistory::Builder out) const;

 private:
  struct Sample {
    int64_t first_tick;
    int64_t last_tick;
    Message use;
  };
  const Sample& sample_at(int64_t tick) const;

  std::deque<Sample> samples_;
};

}  // namespace heddle
