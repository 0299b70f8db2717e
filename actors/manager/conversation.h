#pragma once

#include "actors/runtime/courier.h"
#include "messages/internal/manager.capnp.h"

// How an application or a node stays in step with the scheduler.
//
// The speaker numbers its messages, has one in flight, and repeats it until it is answered. The
// scheduler numbers the answers that carry news, and asks for a receipt if none comes. A speaker
// that finds news missing, or has restarted, begins a new generation with a snapshot, and is
// answered with one.
namespace heddle {

class Speaker {
 public:
  // Messages go by way of `first_hop`; answers come straight from the scheduler.
  Speaker(Context& context, Alarm& alarm, Address first_hop);

  bool can_speak() const { return courier_->idle(); }
  // Whether the next message is the first of its generation.
  bool owes_snapshot() const { return sequence_ == 0; }
  void begin_generation();
  // Also begins a generation.
  void redirect(Address first_hop);

  // fill(builder) writes all but the stamp.
  template <class Body, class Fill>
  void speak(Fill fill) {
    courier_->send(Message::make<Body>([&](typename Body::Builder body) {
      fill(body);
      ++sequence_;
      stamp(body.initStamp());
    }));
  }

  struct Heard {
    bool news = false;      // The answer's content is to be applied.
    bool answered = false;  // The message in flight has been.
  };
  Heard hear(wire::AnswerStamp::Reader answer);
  void tick() { courier_->tick(); }

 private:
  void stamp(wire::Stamp::Builder out) const;

  Context& context_;
  Alarm& alarm_;
  std::optional<Courier> courier_;  // Never empty.
  uint64_t generation_;
  uint64_t sequence_ = 0;
  uint64_t news_seen_ = 0;
};

// The scheduler's end.
class Hearer {
 public:
  enum class Heard { outdated, repeated, next, snapshot };

  Heard hear(wire::Stamp::Reader stamp);
  void take_receipt(wire::Stamp::Reader stamp);
  bool awaits_receipt() const { return news_seen_ < news_sent_; }
  // Whether a receipt that it awaited at the last such call has still not come.
  bool is_overdue() { return news_seen_ < std::exchange(news_checked_, news_sent_); }
  bool has_heard() const { return sequence_ != 0; }
  void stamp(wire::AnswerStamp::Builder out, bool has_news, bool wants_receipt);

 private:
  uint64_t generation_ = 0;
  uint64_t sequence_ = 0;
  uint64_t news_sent_ = 0;
  uint64_t news_checked_ = 0;
  uint64_t news_seen_ = 0;
};

}  // namespace heddle
