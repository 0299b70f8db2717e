#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

// The addresses that may connect without proving who they are.
class TrustedNetworks {
 public:
  static constexpr std::string_view kKey = "heddle.trusted-networks";

  // CIDR blocks or single addresses; none means loopback. Throws InputError.
  explicit TrustedNetworks(std::vector<std::string> blocks);

  // What to tell a peer at this IP address, if it is not trusted.
  std::optional<std::string> refusal(const std::string& peer) const;

 private:
  // IPv4 is held in its IPv6 form, ::ffff:a.b.c.d.
  struct Block {
    std::bitset<128> address;
    size_t host_bits = 0;
  };
  static std::optional<Block> parse(const std::string& text);

  std::vector<Block> blocks_;
};

}  // namespace heddle
