#pragma once

#include <utility>

#include "actors/runtime/resender.h"
#include "messages/internal/manager.capnp.h"

// One end of a conversation: the protocol that keeps an application or a node in step with the
// scheduler when messages can be lost.
//
// The speaker numbers its messages, keeps one in flight, and repeats it until it is answered. The
// scheduler numbers those answers that carry news (grants, promotions and so on), and asks for a
// receipt if they go unacknowledged. A speaker that finds a gap in the news, or has restarted,
// begins a new generation: it sends a snapshot of its state, and gets one back.
namespace heddle {

class Speaker {
 public:
  // Messages go by way of `first_hop`; answers come straight from the scheduler.
  Speaker(Context& context, Alarm& alarm, Address first_hop);

  bool can_speak() const { return resender_->idle(); }
  // Whether the next message is the first of its generation.
  bool owes_snapshot() const { return sequence_ == 0; }
  void begin_generation();
  // Sends by way of another first hop from now on, and begins a new generation.
  void redirect(Address first_hop);

  // fill(builder) writes all but the stamp.
  template <class Body, class Fill>
  void speak(Fill fill) {
    resender_->send(Message::make<Body>([&](typename Body::Builder body) {
      fill(body);
      ++sequence_;
      stamp(body.initStamp());
    }));
  }

  struct Heard {
    bool news = false;      // The answer's content is to be applied.
    bool answered = false;  // The message in flight has been acknowledged.
  };
  Heard hear(wire::AnswerStamp::Reader answer);
  void tick() { resender_->tick(); }

 private:
  void stamp(wire::Stamp::Builder out) const;

  Context& context_;
  Alarm& alarm_;
  std::optional<Resender> resender_;  // Never empty.
  uint64_t generation_;
  uint64_t sequence_ = 0;
  uint64_t news_seen_ = 0;
};

// The scheduler's end of a conversation; see Speaker.
class Hearer {
 public:
  enum class Heard { outdated, repeated, next, snapshot };

  Heard hear(wire::Stamp::Reader stamp);
  void take_receipt(wire::Stamp::Reader stamp);
  bool awaits_receipt() const { return news_seen_ < news_sent_; }
  // Whether news that had been sent by the previous call of this is still unacknowledged.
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
