#include "actors/agent/node_name.h"

#include <netdb.h>

#include <memory>

#include "actors/agent/containers/record_store.h"
#include "actors/agent/isolation/node_folders.h"
#include "actors/net/sockets/endpoint.h"
#include "actors/runtime/machine_name.h"

namespace heddle {
namespace {

using HostAddresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

// IPv4 first, to get the same name as a NodeManager's Java would.
HostAddresses addresses_of_host(const std::string& host) {
  addrinfo* found = nullptr;
  for (const int family : {AF_INET, AF_INET6}) {
    const addrinfo hints{.ai_flags = AI_CANONNAME, .ai_family = family, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(host.c_str(), nullptr, &hints, &found) == 0) return {found, freeaddrinfo};
  }
  return {nullptr, freeaddrinfo};
}

std::string_view bytes_of_address(const addrinfo& address) {
  return {reinterpret_cast<const char*>(address.ai_addr), address.ai_addrlen};
}

// The address's name by reverse lookup. Empty unless that name resolves to the address again.
std::string confirmed_name_of(const addrinfo& address) {
  std::array<char, NI_MAXHOST> name{};
  if (getnameinfo(address.ai_addr, address.ai_addrlen, name.data(), name.size(), nullptr, 0,
                  NI_NAMEREQD) != 0) {
    return {};
  }
  const HostAddresses again = addresses_of_host(name.data());
  for (const addrinfo* each = again.get(); each != nullptr; each = each->ai_next) {
    if (bytes_of_address(*each) == bytes_of_address(address)) return name.data();
  }
  return {};
}

bool can_name_a_node(const std::string& host) {
  const std::string first_label = host.substr(0, host.find('.'));
  return !host.empty() && first_label != "localhost" && first_label != "ip6-localhost" &&
         parse_endpoint(Endpoint{host, 1}.to_string(), 0);
}

}  // namespace

std::string canonical_host_name(const std::string& host) {
  const HostAddresses addresses = addresses_of_host(host);
  if (!addresses) return host;
  if (std::string name = confirmed_name_of(*addresses); can_name_a_node(name)) return name;
  const char* const official = addresses->ai_canonname;
  return official != nullptr && can_name_a_node(official) ? official : host;
}

std::string choose_node_host(const MachineSettings& settings) {
  const auto recorded =
      parse_endpoint(RecordStore(NodeFolders(settings).state(), settings.node).load_name(), 0);
  return recorded ? recorded->host : canonical_host_name(machine_name());
}

}  // namespace heddle
