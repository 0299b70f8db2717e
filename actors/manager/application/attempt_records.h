#pragma once

#include "messages/message.h"
#include "messages/public/client.capnp.h"
#include "policies/lifecycle/attempts.h"

// An attempt on the wire and in the store.
namespace heddle {

inline AttemptState from_wire(wire::AttemptState state) { return static_cast<AttemptState>(state); }

Attempt from_wire(wire::AttemptReport::Reader report);
void to_wire(const Attempt& attempt, wire::AttemptReport::Builder out);

// The last attempt is part of the application's record. Each earlier one has a wire::AttemptRecord.
Attempt read_attempt_record(const Message& record);
Message attempt_record(const Attempt& attempt);

}  // namespace heddle
