#pragma once

#include <map>
#include <string>
#include <string_view>

namespace heddle {

// HOST or HOST:PORT in lower case, and without the dot that may end a host's name. A certificate
// speaks for every such spelling, so whatever is decided about a host must hold for them all.
std::string comparable_host(std::string_view name);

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
