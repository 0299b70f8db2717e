#pragma once

#include <deque>

#include "messages/internal/queries.capnp.h"
#include "messages/message.h"
#include "policies/model/time.h"

namespace heddle {

// The cluster's use at each 5 s tick of the last six hours. It needs no timer: the views change
// only when a message arrives, so a sample taken just before handling one covers every tick since
// the previous sample.
class UseHistory {
 public:
  static constexpr std::chrono::seconds kTick{5};
  static constexpr std::chrono::seconds kSpan = std::chrono::hours(6);
  static constexpr int64_t kMostSteps = 360;

  bool wants_sample(Time now) const;
  // `use` is a wire::ClusterUse.
  void add(Time now, Message use);
  // Writes the `span` that ends at the last sample, at the finest step that fits in kMostSteps.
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
