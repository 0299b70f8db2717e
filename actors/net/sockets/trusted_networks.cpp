#include "actors/net/sockets/trusted_networks.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>
#include <charconv>

#include "policies/model/input_error.h"

namespace heddle {

TrustedNetworks::TrustedNetworks(std::vector<std::string> blocks) {
  if (blocks.empty()) blocks = {"127.0.0.0/8", "::1"};
  for (const std::string& text : blocks) {
    const auto block = parse(text);
    if (!block) {
      throw InputError(fmt::format(
          "{} holds '{}', which is not a CIDR block; write one as 10.1.0.0/16 or fd00::/8", kKey,
          text));
    }
    blocks_.push_back(*block);
  }
}

std::optional<std::string> TrustedNetworks::refusal(const std::string& peer) const {
  if (const auto single = parse(peer)) {
    for (const auto& [address, host_bits] : blocks_) {
      if (((address ^ single->address) >> host_bits).none()) return std::nullopt;
    }
  }
  return fmt::format("the manager does not trust the address {}; add its network to {} there", peer,
                     kKey);
}

std::optional<TrustedNetworks::Block> TrustedNetworks::parse(const std::string& text) {
  const size_t slash = text.find('/');
  const bool ipv4 = text.find(':') == std::string::npos;
  std::array<unsigned char, 16> bytes{};
  const std::string address = (ipv4 ? "::ffff:" : "") + text.substr(0, slash);
  if (inet_pton(AF_INET6, address.c_str(), bytes.data()) != 1) return std::nullopt;
  if (ipv4 && text.find('.') == std::string::npos) return std::nullopt;

  Block block;
  for (const unsigned char byte : bytes)
    block.address = block.address << 8 | std::bitset<128>(byte);
  if (slash == std::string::npos) return block;

  const size_t width = ipv4 ? 32 : 128;
  size_t prefix_bits = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + slash + 1, end, prefix_bits);
  if (parsed.ec != std::errc{} || parsed.ptr != end || prefix_bits > width) return std::nullopt;
  block.host_bits = width - prefix_bits;
  return block;
}

}  // namespace heddle
