#pragma once

#include "actors/manager/environment.h"
#include "actors/runtime/courier.h"
#include "messages/internal/views.capnp.h"

namespace heddle {

// An actor's one unacknowledged Publication to the metrics actor.
class Publisher {
 public:
  Publisher(Context& context, Alarm& alarm)
      : courier_(context, alarm, kMetrics), sequence_(first_number_of(context)) {}

  bool idle() const { return courier_.idle(); }
  // The least time between publications in which only figures have changed.
  Duration rest() const { return rest_; }

  template <class Fill>
  void publish(Fill fill) {
    courier_.send(Message::make<wire::Publication>([&](wire::Publication::Builder publication) {
      publication.setSequence(++sequence_);
      fill(publication);
    }));
  }

  void take(wire::Published::Reader published) {
    if (published.getSequence() == sequence_) courier_.delivered();
    rest_ = Duration(published.getRestMicros());
  }
  void tick() { courier_.tick(); }

 private:
  Courier courier_;
  uint64_t sequence_;
  Duration rest_{};
};

}  // namespace heddle
