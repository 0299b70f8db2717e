#include "messages/hadoop/signer.h"

#include <kj/debug.h>

#include <algorithm>
#include <array>

// OpenSSL 3 has no other way to keep a hash's state as a plain value.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace heddle::hadoop {
namespace {

using HashBlock = std::array<unsigned char, SHA_CBLOCK>;

void begin_with_key(SHA_CTX& hash, HashBlock key, unsigned char pad) {
  for (unsigned char& byte : key) byte ^= pad;
  SHA1_Init(&hash);
  SHA1_Update(&hash, key.data(), key.size());
}

}  // namespace

Signer::Signer(wire::MasterKey::Reader key) : key_id_(key.getId()) {
  const auto secret = key.getSecret();
  KJ_ASSERT(secret.size() > 0);
  HashBlock block{};
  if (secret.size() > block.size()) {
    SHA1(secret.begin(), secret.size(), block.data());
  } else {
    std::copy(secret.begin(), secret.end(), block.begin());
  }
  begin_with_key(inner_, block, 0x36);
  begin_with_key(outer_, block, 0x5c);
}

void Signer::sign(std::string_view identifier, std::string& password) const {
  password.resize(SHA_DIGEST_LENGTH);
  auto* const digest = reinterpret_cast<unsigned char*>(password.data());
  SHA_CTX hash = inner_;
  SHA1_Update(&hash, identifier.data(), identifier.size());
  SHA1_Final(digest, &hash);
  hash = outer_;
  SHA1_Update(&hash, digest, SHA_DIGEST_LENGTH);
  SHA1_Final(digest, &hash);
}

}  // namespace heddle::hadoop

#pragma GCC diagnostic pop
