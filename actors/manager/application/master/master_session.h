#pragma once

#include <cstdint>
#include <optional>

#include "actors/manager/sessions/sessions.h"
#include "actors/runtime/actor.h"
#include "messages/message.h"

namespace heddle {

// The order of one master's calls: first its registration, then allocate calls that each carry the
// response id of the last reply. It holds the call in hand, and answers a repeated call with the
// reply that was lost. It knows nothing of what the calls ask for.
class MasterSession {
 public:
  struct HeldCall {
    Address caller;
    Time since;
    bool needs_scheduler = false;  // Its reply should have the scheduler's answer to it.
  };

  // Holds the registration.
  MasterSession(Context& context, SharedSessions sessions, const Address& registrant);

  // False if this is no retry of the registration, but a second one.
  bool take_registration(const Address& caller);
  // True if an allocate call with this id is the next. Any other is answered or refused here.
  bool is_next_call(const Address& caller, int32_t response_id);
  // Replaces the held call, which can only be an earlier try of this one.
  void hold(const Address& caller, bool needs_scheduler);

  const std::optional<HeldCall>& held() const { return held_; }
  bool registration_answered() const { return static_cast<bool>(registration_reply_); }
  int32_t next_response_id() const;
  // Whether an allocate call has been answered, and no other is in hand.
  bool is_between_polls() const { return last_reply_ && !held_; }
  void answer(Message reply);
  void refuse_held(const Message& refusal);

  // Has the gateway give this answer to the polls that match the digest; see Sessions.
  void lend(Message answer, CallDigest digest, Time figures_due);
  // Returns when the gateway last answered a poll, if it has answered any.
  std::optional<Time> take_back();
  Session& at_gateway() { return at_gateway_; }

 private:
  Context& context_;
  Session at_gateway_;
  Address registrant_;
  std::optional<HeldCall> held_;
  Message registration_reply_;
  // False if the gateway had given up on the call before the reply.
  bool registration_reply_arrived_ = false;
  Message last_reply_;
  int32_t response_id_ = 0;
};

}  // namespace heddle
