#pragma once

#include "actors/manager/addresses.h"
#include "actors/runtime/resender.h"
#include "messages/internal/views.capnp.h"

namespace heddle {

// Sends an actor's figures to the metrics actor, with at most one Publication unacknowledged.
class Publisher {
 public:
  Publisher(Context& context, Alarm& alarm)
      : resender_(context, alarm, kMetrics), sequence_(first_number_of(context)) {}

  bool idle() const { return resender_.idle(); }
  // The pause that the metrics actor asks for between publications that change only figures.
  Duration rest() const { return rest_; }

  template <class Fill>
  void publish(Fill fill) {
    resender_.send(Message::make<wire::Publication>([&](wire::Publication::Builder publication) {
      publication.setSequence(++sequence_);
      fill(publication);
    }));
  }

  void take(wire::Published::Reader published) {
    if (published.getSequence() == sequence_) resender_.delivered();
    rest_ = Duration(published.getRestMicros());
  }
  void tick() { resender_.tick(); }

 private:
  Resender resender_;
  uint64_t sequence_;
  Duration rest_{};
};

}  // namespace heddle
