#include "actors/net/sockets/endpoint.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace heddle {
namespace {

constexpr size_t kMaxHostLength = 253;

bool is_host_name(std::string_view host) {
  return !host.empty() && host.size() <= kMaxHostLength &&
         std::ranges::all_of(host, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
         });
}

bool is_ipv6_address(const std::string& host) {
  in6_addr ignored{};
  return host.find('\0') == std::string::npos && inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
}

}  // namespace

std::string Endpoint::to_string() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::optional<Endpoint> parse_endpoint(std::string_view text, uint16_t default_port) {
  Endpoint endpoint{.port = default_port};
  if (const size_t colon = text.rfind(':'); colon != text.npos && !text.ends_with(']')) {
    const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), endpoint.port);
    if (error != std::errc{} || end != text.end()) return std::nullopt;
    text = text.substr(0, colon);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  endpoint.host = bracketed ? text.substr(1, text.size() - 2) : text;
  if (bracketed ? !is_ipv6_address(endpoint.host) : !is_host_name(text)) return std::nullopt;
  return endpoint;
}

bool is_loopback_address(const std::string& address) {
  in_addr ipv4{};
  if (inet_pton(AF_INET, address.c_str(), &ipv4) != 1) return address == "::1";
  return ntohl(ipv4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

}  // namespace heddle
