#include "tests/actors/simulation/chaos/spelling.h"

#include <capnp/dynamic.h>
#include <fmt/core.h>

#include "actors/manager/admin/fault_requests.h"

namespace heddle {

std::string spell_out(const Message& message) {
  for (const auto& [name, schema] : message_types()) {
    if (schema.getProto().getId() != message.type()) continue;
    const auto* const words = reinterpret_cast<const capnp::word*>(message.bytes().data());
    const auto body = capnp::readMessageUnchecked<capnp::AnyPointer>(words);
    return name + kj::str(body.getAs<capnp::DynamicStruct>(schema)).cStr();
  }
  return fmt::format("{:x}", message.type());
}

}  // namespace heddle
