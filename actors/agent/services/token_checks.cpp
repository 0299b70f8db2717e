#include "actors/agent/services/token_checks.h"

#include <fmt/core.h>

#include "actors/agent/containers/master_calls.h"
#include "actors/net/rpc/records.h"
#include "actors/net/rpc/remote_error.h"
#include "actors/runtime/wire_values.h"
#include "messages/hadoop/tokens.h"
#include "messages/internal/machine.capnp.h"

namespace heddle::hadoop {
namespace {

Message find_node_key(wire::AcceptedKeys::Reader accepted, ApplicationId application, int32_t id) {
  const auto ring = accepted.getCurrent().getNode();
  std::vector<wire::MasterKey::Reader> keys{ring.getCurrent(), ring.getPrevious(), ring.getNext()};
  for (const auto kept : accepted.getKept()) {
    if (from_wire(kept.getApplication()) == application) keys.push_back(kept.getKey());
  }
  for (const auto key : keys) {
    if (key.getId() == id && key.getSecret().size() > 0) return Message::copy_of(key);
  }
  return {};
}

}  // namespace

TokenChecks::TokenChecks(Host& host, std::string node) : node_(std::move(node)) {
  host.open_port(accepted_keys_address(),
                 [published = published_](const Address&, const Message& keys) {
                   const std::lock_guard lock(published->mutex);
                   published->keys = keys;
                 });
}

Message TokenChecks::keys() const {
  const std::lock_guard lock(published_->mutex);
  if (!published_->keys) {
    refuse(errors::kRetriable,
           fmt::format("the node {} has yet to register with its manager", node_));
  }
  return published_->keys;
}

std::string TokenChecks::password_for(std::string_view node_identifier) const {
  return password_of(node_identifier, master_with(node_identifier).key.as<wire::MasterKey>());
}

NodeToken TokenChecks::master_with(std::string_view node_identifier) const {
  const Message accepted = keys();
  pb::NodeIdentifier identifier;
  if (!identifier.ParseFromArray(node_identifier.data(),
                                 static_cast<int>(node_identifier.size())) ||
      name_of(identifier.node()) != node_) {
    refuse(errors::kInvalidToken, fmt::format("the NM token is not one for the node {}", node_));
  }
  const ApplicationId application = from_proto(identifier.attempt().application());
  Message key = find_node_key(accepted.as<wire::AcceptedKeys>(), application, identifier.key_id());
  if (!key) {
    refuse(errors::kInvalidToken,
           fmt::format("the NM token's key is unknown to the node {}, or has expired", node_));
  }
  return {application, identifier.user(), std::move(key), identifier.submitter_password()};
}

pb::ContainerIdentifier TokenChecks::grant_in(const pb::Token& container_token) const {
  const Message accepted = keys();
  const auto grant = verify_container_token(
      container_token, accepted.as<wire::AcceptedKeys>().getCurrent().getContainer());
  if (!grant) {
    refuse(errors::kInvalidToken,
           "the container token is not signed with any of the manager's keys");
  }
  if (grant->node() != node_) {
    refuse(errors::kInvalidToken, fmt::format("the token of {} is for the node {}, and this is {}",
                                              name_of(grant->id()), grant->node(), node_));
  }
  return *grant;
}

}  // namespace heddle::hadoop
