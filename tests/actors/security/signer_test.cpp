#include "messages/hadoop/signer.h"

#include <absl/strings/escaping.h>
#include <gtest/gtest.h>

#include <string>

#include "messages/message.h"

namespace heddle::hadoop {
namespace {

std::string signature_in_hex(const std::string& secret, const std::string& text) {
  const auto key = Message::make<wire::MasterKey>(
      [&](auto out) { out.setSecret(kj::arrayPtr(secret.data(), secret.size()).asBytes()); });
  const Signer signer(key.as<wire::MasterKey>());
  std::string password;
  signer.sign("something earlier", password);
  signer.sign(text, password);
  return absl::BytesToHexString(password);
}

TEST(Signer, GivesTheValuesOfRfc2202ForShortAndLongKeys) {
  EXPECT_EQ(signature_in_hex(std::string(20, '\x0b'), "Hi There"),
            "b617318655057264e28bc0b6fb378c8ef146be00");
  EXPECT_EQ(signature_in_hex(std::string(80, '\xaa'),
                             "Test Using Larger Than Block-Size Key - Hash Key First"),
            "aa4ae5e15272d00e95705637ce8a3b55ed402112");
}

}  // namespace
}  // namespace heddle::hadoop
