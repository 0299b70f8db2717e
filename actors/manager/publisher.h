#pragma once

#include "actors/manager/environment.h"
#include "actors/runtime/courier.h"
#include "messages/internal/views.capnp.h"

namespace heddle {

// Sends an actor's figures to the metrics actor, with at most one Publication unacknowledged.
class Publisher {
 public:
  Publisher(Context& context, Alarm& alarm)
      : courier_(context, alarm, kMetrics), sequence_(first_number_of(context)) {}

  bool idle() const { return courier_.idle(); }
  // The pause that the metrics actor asks for between publications that change only figures.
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
