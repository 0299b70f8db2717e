#include "policies/config/site/host_names.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "policies/model/setting_text.h"

namespace heddle {

std::string comparable_host(std::string_view name) {
  std::string comparable = lower_case(name);
  const size_t host_end = std::min(comparable.rfind(':'), comparable.size());
  if (host_end > 0 && comparable[host_end - 1] == '.') comparable.erase(host_end - 1, 1);
  return comparable;
}

std::optional<std::string> address_written_in(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const int family = host.find(':') == std::string_view::npos ? AF_INET : AF_INET6;
  in6_addr bytes{};
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (inet_pton(family, std::string(host).c_str(), &bytes) != 1) return std::nullopt;
  return inet_ntop(family, &bytes, text.data(), text.size());
}

std::string address_as_host(std::string_view address) {
  std::string host(address);
  return host.find(':') == std::string::npos ? host : '[' + host + ']';
}

std::vector<std::string> names_of_node(std::string_view host, std::string_view node_name,
                                       const HostAddresses& addresses) {
  std::vector<std::string> names;
  for (const std::string_view port : {std::string_view(), node_name.substr(host.size())}) {
    for (const std::string& address : addresses) {
      names.push_back(address_as_host(address).append(port));
    }
    names.push_back(std::string(host).append(port));
  }
  return names;
}

}  // namespace heddle
