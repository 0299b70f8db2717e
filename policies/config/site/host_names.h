#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

// HOST or HOST:PORT in lower case, and without a host name's trailing dot. One certificate is valid
// for all such spellings, so a decision about a host must hold for them all.
std::string comparable_host(std::string_view name);

// IPv4 or IPv6 addresses in their usual spelling, without brackets.
using HostAddresses = std::vector<std::string>;

// The address, if the host is written as one.
std::optional<std::string> address_written_in(std::string_view host);
// The address as it stands before a port: an IPv6 one is in brackets.
std::string address_as_host(std::string_view address);

// All that a node may be called by, the least specific first: each ADDRESS, HOST, each
// ADDRESS:PORT, and HOST:PORT.
std::vector<std::string> names_of_node(std::string_view host, std::string_view node_name,
                                       const HostAddresses& addresses);

struct HostOrder {
  using is_transparent = void;
  bool operator()(std::string_view left, std::string_view right) const {
    return comparable_host(left) < comparable_host(right);
  }
};

// By HOST or HOST:PORT. A key keeps the spelling that it came with, and any spelling finds it.
template <class Value>
using ByHost = std::map<std::string, Value, HostOrder>;

}  // namespace heddle
