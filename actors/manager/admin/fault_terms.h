#pragma once

#include <capnp/schema.h>

#include <map>
#include <string>
#include <string_view>

#include "messages/message.h"
#include "messages/public/values.capnp.h"

// Which faults make sense.
namespace heddle {

inline constexpr wire::FaultKind kLastFaultKind = wire::FaultKind::KILL;

// The wire::Fault to send for one that `user` asks for. Throws InputError.
Message settle_fault(wire::Fault::Reader asked, uint64_t id, const std::string& user);

// False if it is over as soon as it has struck.
bool lasts(wire::FaultKind kind);
bool ends_the_manager(wire::Fault::Reader fault);

// The types of message that a fault can choose, by name.
using MessageTypes = std::map<std::string, capnp::StructSchema, std::less<>>;
const MessageTypes& message_types();

}  // namespace heddle
