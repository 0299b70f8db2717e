#pragma once

#include <string>
#include <vector>

#include "actors/runtime/address.h"
#include "messages/message.h"
#include "messages/public/values.capnp.h"
#include "policies/model/ids.h"
#include "policies/model/resource_types.h"

// Conversions between policy types and wire types, as neither layer may include the other.
namespace heddle {

// The address's name without a copy, so it is valid only while the address lives.
inline capnp::Text::Reader text_of(const Address& address) {
  const std::string_view name = address.name();
  return name.empty() ? capnp::Text::Reader() : capnp::Text::Reader(name.data(), name.size());
}

ApplicationId from_wire(wire::ApplicationId::Reader id);
void to_wire(ApplicationId id, wire::ApplicationId::Builder out);

NamedResources from_wire(capnp::List<wire::Amount>::Reader amounts);
// `out` must already have the right size: to_wire(used, report.initUsed(used.size())).
void to_wire(const NamedResources& resources, capnp::List<wire::Amount>::Builder out);

std::vector<std::string> from_wire(capnp::List<capnp::Text>::Reader texts);
void to_wire(const std::vector<std::string>& texts, capnp::List<capnp::Text>::Builder out);

// Drops NULs and replaces invalid UTF-8. Reports quote file names and program output, and end up in
// protobuf strings and JSON, which must be valid text.
std::string as_utf8_text(std::string bytes);

}  // namespace heddle
