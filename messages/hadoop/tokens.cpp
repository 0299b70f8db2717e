#include "messages/hadoop/tokens.h"

#include <fmt/core.h>
#include <kj/debug.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <list>
#include <memory>

namespace heddle::hadoop {
namespace {

constexpr size_t kKeysKeptReady = 4;

using Mac = std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)>;

Mac new_mac() {
  const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> hmac(
      EVP_MAC_fetch(nullptr, OSSL_MAC_NAME_HMAC, nullptr), EVP_MAC_free);
  Mac mac(EVP_MAC_CTX_new(hmac.get()), EVP_MAC_CTX_free);
  std::string digest = OSSL_DIGEST_NAME_SHA1;
  const std::array parameters{
      OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
      OSSL_PARAM_construct_end()};
  KJ_ASSERT(EVP_MAC_CTX_set_params(mac.get(), parameters.data()) == 1);
  return mac;
}

// Ready to sign. A new context costs OpenSSL several signatures, and a new key about one.
EVP_MAC_CTX* mac_for(capnp::Data::Reader secret) {
  thread_local std::list<std::pair<std::string, Mac>> ready;  // The last one used is first.
  KJ_ASSERT(secret.size() > 0);
  const auto found = std::ranges::find_if(ready, [&](const auto& entry) {
    return entry.first.size() == secret.size() &&
           CRYPTO_memcmp(entry.first.data(), secret.begin(), secret.size()) == 0;
  });
  const bool has_key = found != ready.end();
  if (!has_key && ready.size() < kKeysKeptReady) ready.emplace_back("", new_mac());
  ready.splice(ready.begin(), ready, has_key ? found : std::prev(ready.end()));
  auto& [known, mac] = ready.front();
  KJ_ASSERT(EVP_MAC_init(mac.get(), has_key ? nullptr : secret.begin(), has_key ? 0 : secret.size(),
                         nullptr) == 1);
  if (!has_key) known.assign(secret.asChars().begin(), secret.size());
  return mac.get();
}

template <class Identifier>
void sign(Identifier& identifier, wire::MasterKey::Reader key, const char* kind,
          const std::string& service, pb::Token& token) {
  identifier.set_key_id(key.getId());
  identifier.SerializeToString(token.mutable_identifier());
  token.set_password(password_of(token.identifier(), key));
  token.mutable_kind()->assign(kind);
  token.set_service(service);
}

template <class Identifier>
std::optional<wire::MasterKey::Reader> key_named_by(std::string_view bytes,
                                                    wire::KeyRing::Reader ring,
                                                    Identifier&& identifier) {
  if (!identifier.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
  for (const auto key : {ring.getCurrent(), ring.getPrevious(), ring.getNext()}) {
    // An absent key reads as one with no secret, under which anybody could sign.
    if (key.getSecret().size() > 0 && key.getId() == identifier.key_id()) return key;
  }
  return std::nullopt;
}

}  // namespace

std::string password_of(std::string_view identifier, wire::MasterKey::Reader key) {
  std::string password(SHA_DIGEST_LENGTH, '\0');
  EVP_MAC_CTX* const mac = mac_for(key.getSecret());
  KJ_ASSERT(EVP_MAC_update(mac, reinterpret_cast<const unsigned char*>(identifier.data()),
                           identifier.size()) == 1 &&
            EVP_MAC_final(mac, reinterpret_cast<unsigned char*>(password.data()), nullptr,
                          password.size()) == 1);
  return password;
}

bool is_signed_with(const pb::Token& token, wire::MasterKey::Reader key) {
  return has_password(token, password_of(token.identifier(), key));
}

bool has_password(const pb::Token& token, std::string_view password) {
  return password.size() == token.password().size() &&
         CRYPTO_memcmp(password.data(), token.password().data(), password.size()) == 0;
}

KeyOfNode::KeyOfNode(wire::MasterKey::Reader clusters, std::string_view node)
    : key_(Message::make<wire::MasterKey>([&](wire::MasterKey::Builder out) {
        out.setId(id_for(clusters));
        const std::string secret = password_of(node, clusters);
        out.setSecret(kj::arrayPtr(secret.data(), secret.size()).asBytes());
      })) {}

pb::Token master_token(const pb::AttemptId& attempt, wire::MasterKey::Reader key) {
  pb::MasterIdentifier identifier;
  *identifier.mutable_attempt() = attempt;
  pb::Token token;
  sign(identifier, key, "YARN_AM_RM_TOKEN", "", token);
  return token;
}

pb::Token node_token(const pb::AttemptId& attempt, const pb::NodeId& node, std::string_view user,
                     wire::MasterKey::Reader key) {
  pb::NodeIdentifier identifier;
  *identifier.mutable_attempt() = attempt;
  *identifier.mutable_node() = node;
  identifier.set_user(std::string(user));
  pb::Token token;
  sign_node_token(identifier, key, token);
  return token;
}

pb::Token container_token(pb::ContainerIdentifier identifier, wire::MasterKey::Reader key) {
  pb::Token token;
  sign_container_token(identifier, key, token);
  return token;
}

void sign_node_token(pb::NodeIdentifier& identifier, wire::MasterKey::Reader key, pb::Token& out) {
  const pb::NodeId& node = identifier.node();
  sign(identifier, key, "NMToken", fmt::format("{}:{}", node.host(), node.port()), out);
}

void sign_container_token(pb::ContainerIdentifier& identifier, wire::MasterKey::Reader key,
                          pb::Token& out) {
  sign(identifier, key, "ContainerToken", identifier.node(), out);
}

std::optional<std::string> master_password(std::string_view identifier,
                                           wire::KeyRing::Reader ring) {
  const auto key = key_named_by(identifier, ring, pb::MasterIdentifier());
  if (!key) return std::nullopt;
  return password_of(identifier, *key);
}

std::optional<std::string> node_password(std::string_view identifier, wire::KeyRing::Reader ring) {
  const auto key = key_named_by(identifier, ring, pb::NodeIdentifier());
  if (!key) return std::nullopt;
  return password_of(identifier, *key);
}

std::optional<pb::ContainerIdentifier> verify_container_token(const pb::Token& token,
                                                              wire::KeyRing::Reader ring) {
  pb::ContainerIdentifier identifier;
  const auto key = key_named_by(token.identifier(), ring, identifier);
  if (!key || !is_signed_with(token, *key)) return std::nullopt;
  return identifier;
}

}  // namespace heddle::hadoop
