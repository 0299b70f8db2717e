#include "actors/manager/application/master/master_session.h"

#include <fmt/core.h>

#include "actors/manager/calls.h"

namespace heddle {

MasterSession::MasterSession(Context& context, SharedSessions sessions, const Address& registrant)
    : context_(context),
      at_gateway_(std::move(sessions), context.self()),
      registrant_(registrant),
      held_(HeldCall{registrant, context.now(), true}) {}

bool MasterSession::take_registration(const Address& caller) {
  if (!registration_reply_ && held_) {
    registrant_ = held_->caller = caller;
    return true;
  }
  if (registration_reply_arrived_ && caller != registrant_) return false;
  registrant_ = caller;
  registration_reply_arrived_ |= context_.send(caller, registration_reply_);
  return true;
}

bool MasterSession::is_next_call(const Address& caller, int32_t response_id) {
  // After a restart, a late copy of a registration opens a session that its master knows nothing
  // of.
  const bool is_of_older_session = !registration_reply_arrived_ && !last_reply_ && response_id != 0;
  if (!registration_reply_ || is_of_older_session) {
    context_.send(
        caller, reply_refusal("the master has not registered", wire::RefusalKind::NOT_REGISTERED));
  } else if (last_reply_ && response_id_after(response_id) == response_id_) {
    context_.send(caller, last_reply_);
  } else if (response_id != response_id_) {
    const std::string why = fmt::format("the call has response id {}, and the last reply had {}",
                                        response_id, response_id_);
    context_.send(caller, reply_refusal(why, wire::RefusalKind::OUT_OF_TURN));
  } else {
    return true;
  }
  return false;
}

void MasterSession::hold(const Address& caller, bool needs_scheduler) {
  held_ = HeldCall{caller, context_.now(), needs_scheduler || (held_ && held_->needs_scheduler)};
}

int32_t MasterSession::next_response_id() const { return response_id_after(response_id_); }

void MasterSession::answer(Message reply) {
  const auto call = std::exchange(held_, {});
  if (!call) return;
  if (registration_reply_) {
    response_id_ = next_response_id();
    context_.send(call->caller, last_reply_ = std::move(reply));
  } else {
    registration_reply_ = std::move(reply);
    registration_reply_arrived_ = context_.send(call->caller, registration_reply_);
  }
}

void MasterSession::lend(Message answer, CallDigest digest, Time figures_due) {
  at_gateway_.lend({response_id_, digest, figures_due, Time{}, std::move(answer)});
}

std::optional<Time> MasterSession::take_back() {
  std::optional<Sessions::Loan> loan = at_gateway_.take_back();
  if (!loan || loan->response_id == response_id_) return std::nullopt;
  response_id_ = loan->response_id;
  last_reply_ = std::move(loan->answer);
  return loan->last_heard;
}

void MasterSession::refuse_held(const Message& refusal) {
  if (const auto call = std::exchange(held_, {})) context_.send(call->caller, refusal);
}

}  // namespace heddle
