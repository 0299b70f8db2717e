#include "actors/security/trusted_networks.h"

#include <fmt/core.h>

#include "policies/config/files/findings.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/model/access_rules.h"

namespace heddle {

TrustedNetworks::TrustedNetworks(std::vector<std::string> blocks) : blocks_(std::move(blocks)) {
  if (blocks_.empty()) blocks_ = {"127.0.0.0/8", "::1"};
  for (const std::string& text : blocks_) {
    if (is_address_block(text)) continue;
    throw ConfigError(
        {.text = fmt::format(
             "{} holds '{}', which is not a CIDR block; write one as 10.1.0.0/16 or fd00::/8",
             keys::kTrustedNetworks, text),
         .key = std::string(keys::kTrustedNetworks)});
  }
}

std::optional<std::string> TrustedNetworks::refusal(const std::string& peer) const {
  for (const std::string& block : blocks_) {
    if (block_contains(block, peer)) return std::nullopt;
  }
  return fmt::format("the manager does not trust the address {}; add its network to {} there", peer,
                     keys::kTrustedNetworks);
}

}  // namespace heddle
