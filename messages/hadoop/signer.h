#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "messages/link/keys.capnp.h"

namespace heddle::hadoop {

// HMAC-SHA1, ready to sign. Making one costs OpenSSL several signatures, and changing its key about
// one. It is for one thread at a time.
class Signer {
 public:
  Signer();

  void set_key(wire::MasterKey::Reader key);
  int32_t key_id() const { return key_id_; }
  void sign(std::string_view identifier, std::string& password);

 private:
  std::unique_ptr<EVP_MAC_CTX, void (*)(EVP_MAC_CTX*)> mac_;
  int32_t key_id_ = 0;
  bool used_ = false;  // Since its key was set.
};

}  // namespace heddle::hadoop
