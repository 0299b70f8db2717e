#pragma once

#include <string>
#include <vector>

#include "actors/runtime/address.h"
#include "messages/message.h"
#include "messages/public/values.capnp.h"
#include "policies/model/ids.h"
#include "policies/model/resource_types.h"

// Policies and messages know nothing of each other; these carry values from one to the other.
namespace heddle {

// Its name, for as long as the address lasts.
inline capnp::Text::Reader text_of(const Address& address) {
  const std::string_view name = address.name();
  return name.empty() ? capnp::Text::Reader() : capnp::Text::Reader(name.data(), name.size());
}

ApplicationId from_wire(wire::ApplicationId::Reader id);
void to_wire(ApplicationId id, wire::ApplicationId::Builder out);

NamedResources from_wire(capnp::List<wire::Amount>::Reader amounts);
// `out` has the list's size: to_wire(used, report.initUsed(used.size())).
void to_wire(const NamedResources& resources, capnp::List<wire::Amount>::Builder out);

std::vector<std::string> from_wire(capnp::List<capnp::Text>::Reader texts);
void to_wire(const std::vector<std::string>& texts, capnp::List<capnp::Text>::Builder out);

// For reports that quote file names and output, and go on into protobuf strings and JSON.
std::string as_utf8_text(std::string bytes);

}  // namespace heddle
