#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

// The addresses that may connect without proving who they are.
class TrustedNetworks {
 public:
  TrustedNetworks() : TrustedNetworks(std::vector<std::string>()) {}
  // CIDR blocks or single addresses; none means loopback. Throws InputError.
  explicit TrustedNetworks(std::vector<std::string> blocks);

  // What to tell a peer at this IP address, if it is not trusted.
  std::optional<std::string> refusal(const std::string& peer) const;

 private:
  std::vector<std::string> blocks_;
};

}  // namespace heddle
