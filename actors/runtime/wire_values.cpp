#include "actors/runtime/wire_values.h"

#include <kj/encoding.h>

namespace heddle {

ApplicationId from_wire(wire::ApplicationId::Reader id) {
  return {id.getClusterTimestamp(), id.getSequence()};
}

void to_wire(ApplicationId id, wire::ApplicationId::Builder out) {
  out.setClusterTimestamp(id.cluster_timestamp);
  out.setSequence(id.sequence);
}

NamedResources from_wire(capnp::List<wire::Amount>::Reader amounts) {
  NamedResources resources;
  resources.reserve(amounts.size());
  for (const auto amount : amounts) resources.push_back({amount.getType(), amount.getAmount()});
  return resources;
}

void to_wire(const NamedResources& resources, capnp::List<wire::Amount>::Builder out) {
  for (unsigned i = 0; i < resources.size(); ++i) {
    out[i].setType(resources[i].type);
    out[i].setAmount(resources[i].amount);
  }
}

std::vector<std::string> from_wire(capnp::List<capnp::Text>::Reader texts) {
  std::vector<std::string> strings;
  strings.reserve(texts.size());
  for (const auto text : texts) strings.emplace_back(view(text));
  return strings;
}

void to_wire(const std::vector<std::string>& texts, capnp::List<capnp::Text>::Builder out) {
  for (unsigned i = 0; i < texts.size(); ++i) out.set(i, texts[i]);
}

std::string as_utf8_text(std::string bytes) {
  std::erase(bytes, '\0');
  return kj::decodeUtf32(kj::encodeUtf32(kj::arrayPtr(bytes.data(), bytes.size()))).cStr();
}

}  // namespace heddle
