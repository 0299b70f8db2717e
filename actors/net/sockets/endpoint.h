#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

struct Endpoint {
  std::string host;  // A name or an IP address, without brackets.
  uint16_t port = 0;

  std::string to_string() const;
};

// "host:80", "[::1]:80", or a host alone.
std::optional<Endpoint> parse_endpoint(std::string_view text, uint16_t default_port);

// Of an IP address. False for any name.
bool is_loopback_address(const std::string& address);

}  // namespace heddle
