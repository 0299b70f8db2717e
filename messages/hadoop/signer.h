#pragma once

#include <openssl/sha.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "messages/link/keys.capnp.h"

namespace heddle::hadoop {

// HMAC-SHA1 under one key. OpenSSL's own keeps its state in several allocations and copies them for
// each signature, which with a key for each of thousands of nodes costs more than the hashing.
class Signer {
 public:
  explicit Signer(wire::MasterKey::Reader key);

  int32_t key_id() const { return key_id_; }
  void sign(std::string_view identifier, std::string& password) const;

 private:
  // The hashes of RFC 2104, each after its padded key.
  SHA_CTX inner_;
  SHA_CTX outer_;
  int32_t key_id_;
};

}  // namespace heddle::hadoop
