#include "actors/agent/node_name.h"

#include <netdb.h>

#include <array>

#include "actors/agent/containers/record_store.h"
#include "actors/agent/isolation/node_folders.h"
#include "actors/net/sockets/endpoint.h"
#include "actors/net/sockets/host_addresses.h"
#include "actors/runtime/machine_name.h"

namespace heddle {
namespace {

// IPv4 first, to get the same name as a NodeManager's Java would.
ResolvedHost addresses_of_host(const std::string& host) {
  ResolvedHost found = resolve_host({host, 0}, AF_INET);
  return found.all.empty() ? resolve_host({host, 0}, AF_INET6) : found;
}

// The address's name by reverse lookup. Empty unless that name resolves to the address again.
std::string confirmed_name_of(const SocketAddress& address) {
  std::array<char, NI_MAXHOST> name{};
  if (getnameinfo(address.get(), address.length, name.data(), name.size(), nullptr, 0,
                  NI_NAMEREQD) != 0) {
    return {};
  }
  for (const SocketAddress& each : addresses_of_host(name.data()).all) {
    if (each.numeric().host == address.numeric().host) return name.data();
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
  const ResolvedHost found = addresses_of_host(host);
  if (found.all.empty()) return host;
  if (std::string name = confirmed_name_of(found.all.front()); can_name_a_node(name)) return name;
  return can_name_a_node(found.canonical_name) ? found.canonical_name : host;
}

std::string choose_node_host(const MachineSettings& settings) {
  const auto recorded =
      parse_endpoint(RecordStore(NodeFolders(settings).state(), settings.node).load_name(), 0);
  return recorded ? recorded->host : canonical_host_name(machine_name());
}

}  // namespace heddle
