#include "actors/security/trusted_networks.h"

#include <gtest/gtest.h>

#include "policies/model/input_error.h"

namespace heddle {
namespace {

TEST(TrustedNetworks, MatchBlocksOfBothFamilies) {
  const TrustedNetworks loopback;
  EXPECT_FALSE(loopback.refusal("127.3.2.1"));
  EXPECT_FALSE(loopback.refusal("::1"));
  EXPECT_TRUE(loopback.refusal("128.0.0.1"));

  const TrustedNetworks some({"10.1.2.3/17", "fd00::/8", "192.0.2.7"});
  for (const char* peer : {"10.1.127.255", "fdff::1", "192.0.2.7"})
    EXPECT_FALSE(some.refusal(peer));
  for (const char* peer : {"10.1.128.0", "fe00::1", "192.0.2.6", "127.0.0.1", "?"}) {
    EXPECT_TRUE(some.refusal(peer)) << peer;
  }
  EXPECT_TRUE(TrustedNetworks(std::vector<std::string>{"0.0.0.0/0"}).refusal("fd00::1"));
  for (const char* bad : {"10.0.0.0/33", "10.0.0/8", "10.0.0.0/", "10", "host", "::/129"}) {
    EXPECT_THROW(TrustedNetworks(std::vector<std::string>{bad}), InputError) << bad;
  }
}

}  // namespace
}  // namespace heddle
