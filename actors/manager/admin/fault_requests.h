#pragma once

#include <capnp/schema.h>

#include <map>
#include <string>
#include <string_view>

#include "messages/message.h"
#include "messages/public/values.capnp.h"

// Validation of the faults that administrators ask for.
namespace heddle {

inline constexpr wire::FaultKind kLastFaultKind = wire::FaultKind::KILL;

// Validates a requested fault, and returns the wire::Fault to deliver. Throws InputError.
Message checked_fault(wire::Fault::Reader asked, uint64_t id, const std::string& user);

// False for the instantaneous kinds, crash and kill.
bool lasts(wire::FaultKind kind);
bool ends_the_manager(wire::Fault::Reader fault);

// The message types that `--type` can name.
using MessageTypes = std::map<std::string, capnp::StructSchema, std::less<>>;
const MessageTypes& message_types();

}  // namespace heddle
