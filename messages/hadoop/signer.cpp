#include "messages/hadoop/signer.h"

#include <kj/debug.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <utility>

namespace heddle::hadoop {

Signer::Signer() : mac_(nullptr, EVP_MAC_CTX_free) {
  const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> hmac(
      EVP_MAC_fetch(nullptr, OSSL_MAC_NAME_HMAC, nullptr), EVP_MAC_free);
  mac_.reset(EVP_MAC_CTX_new(hmac.get()));
  std::string digest = OSSL_DIGEST_NAME_SHA1;
  const std::array parameters{
      OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
      OSSL_PARAM_construct_end()};
  KJ_ASSERT(EVP_MAC_CTX_set_params(mac_.get(), parameters.data()) == 1);
}

void Signer::set_key(wire::MasterKey::Reader key) {
  const auto secret = key.getSecret();
  KJ_ASSERT(secret.size() > 0);
  KJ_ASSERT(EVP_MAC_init(mac_.get(), secret.begin(), secret.size(), nullptr) == 1);
  key_id_ = key.getId();
  used_ = false;
}

void Signer::sign(std::string_view identifier, std::string& password) {
  if (std::exchange(used_, true)) {
    KJ_ASSERT(EVP_MAC_init(mac_.get(), nullptr, 0, nullptr) == 1);
  }
  password.resize(SHA_DIGEST_LENGTH);
  KJ_ASSERT(EVP_MAC_update(mac_.get(), reinterpret_cast<const unsigned char*>(identifier.data()),
                           identifier.size()) == 1 &&
            EVP_MAC_final(mac_.get(), reinterpret_cast<unsigned char*>(password.data()), nullptr,
                          password.size()) == 1);
}

}  // namespace heddle::hadoop
