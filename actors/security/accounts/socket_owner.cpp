#include "actors/security/accounts/socket_owner.h"

#include <fmt/format.h>
#include <kj/io.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

namespace heddle {
namespace {

// IPv4 in its own form, even if the socket's is IPv6. All is in network order.
struct SocketEnd {
  uint8_t family = AF_INET;
  std::array<uint32_t, 4> address{};
  uint16_t port = 0;
  uint32_t interface = 0;  // Of a link-local address.
};

SocketEnd end_of(kj::AsyncIoStream& socket, void (kj::AsyncIoStream::*name)(sockaddr*, kj::uint*)) {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6{};
  } named;
  kj::uint length = sizeof(named);
  (socket.*name)(&named.any, &length);
  if (named.any.sa_family == AF_INET)
    return {AF_INET, {named.v4.sin_addr.s_addr}, named.v4.sin_port};
  SocketEnd end{AF_INET6, {}, named.v6.sin6_port, named.v6.sin6_scope_id};
  std::memcpy(end.address.data(), &named.v6.sin6_addr, sizeof(end.address));
  if (IN6_IS_ADDR_V4MAPPED(&named.v6.sin6_addr)) return {AF_INET, {end.address[3]}, end.port};
  return end;
}

// The kernel answers within the call that asks, so this never waits. If there is no answer, errno
// says why.
template <class Answer, class Question>
std::optional<Answer> ask_kernel(int protocol, uint16_t type, const Question& question,
                                 uint32_t bytes = sizeof(Question)) {
  const struct {
    nlmsghdr header;
    Question question;
  } request{{.nlmsg_len = static_cast<uint32_t>(NLMSG_LENGTH(bytes)),
             .nlmsg_type = type,
             .nlmsg_flags = NLM_F_REQUEST},
            question};
  struct {
    nlmsghdr header;
    union {
      Answer answer;
      int negated_error;
    };
  } reply{};
  const kj::AutoCloseFd kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, protocol));
  // Once connected, it takes messages from the kernel alone.
  const sockaddr_nl kernels{.nl_family = AF_NETLINK};
  if (connect(kernel, reinterpret_cast<const sockaddr*>(&kernels), sizeof(kernels)) != 0 ||
      send(kernel, &request, request.header.nlmsg_len, 0) < 0 ||
      recv(kernel, &reply, sizeof(reply), MSG_DONTWAIT) < 0) {
    return std::nullopt;
  }
  if (reply.header.nlmsg_type != NLMSG_ERROR) return reply.answer;
  errno = -reply.negated_error;
  return std::nullopt;
}

// If no socket joins these ends, the kernel gives whichever listens at `own`.
std::optional<inet_diag_msg> find_by_diag(const SocketEnd& own, const SocketEnd& other) {
  inet_diag_req_v2 wanted{.sdiag_family = own.family, .sdiag_protocol = IPPROTO_TCP};
  wanted.id.idiag_sport = own.port;
  wanted.id.idiag_dport = other.port;
  std::memcpy(wanted.id.idiag_src, own.address.data(), sizeof(own.address));
  std::memcpy(wanted.id.idiag_dst, other.address.data(), sizeof(other.address));
  wanted.id.idiag_if = own.interface;
  wanted.id.idiag_cookie[0] = wanted.id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
  return ask_kernel<inet_diag_msg>(NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, wanted);
}

// As the tables in /proc/net spell an end. The table for IPv6 has IPv4 addresses in mapped form.
std::string spelt_in_table(SocketEnd end, bool table_is_ipv6) {
  if (!table_is_ipv6) return fmt::format("{:08X}:{:04X}", end.address[0], ntohs(end.port));
  if (end.family == AF_INET && end.address[0] != 0)
    end.address = {0, 0, htonl(0xffff), end.address[0]};
  return fmt::format("{:08X}:{:04X}", fmt::join(end.address, ""), ntohs(end.port));
}

// The same answer from /proc/net, which costs a line for each socket of the machine.
std::optional<inet_diag_msg> find_in_tables(const SocketEnd& own, const SocketEnd& other) {
  std::optional<inet_diag_msg> listener;
  for (const bool ipv6 : {false, true}) {
    if (!ipv6 && own.family != AF_INET) continue;
    const std::string ours = spelt_in_table(own, ipv6);
    const std::string theirs = spelt_in_table(other, ipv6);
    const std::string any_address = spelt_in_table({.port = own.port}, ipv6);
    std::ifstream table(ipv6 ? "/proc/thread-self/net/tcp6" : "/proc/thread-self/net/tcp");
    for (std::string line; std::getline(table, line);) {
      std::istringstream fields(line);
      std::string skipped, local, remote;
      unsigned state = 0;
      inet_diag_msg socket{};
      fields >> skipped >> local >> remote >> std::hex >> state >> skipped >> skipped >> skipped >>
          std::dec >> socket.idiag_uid >> skipped >> socket.idiag_inode;
      socket.idiag_state = static_cast<uint8_t>(state);
      if (local == ours && remote == theirs) return socket;
      if (state == TCP_LISTEN && (local == ours || local == any_address)) listener = socket;
    }
  }
  return listener;
}

// If the kernel will not say, it counts as local, which gives it no rights.
bool is_own_address(const SocketEnd& end) {
  const uint8_t bytes = end.family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr);
  const struct {
    rtmsg route;
    rtattr destination;
    std::array<uint32_t, 4> address;
  } wanted{{.rtm_family = end.family, .rtm_dst_len = static_cast<uint8_t>(8 * bytes)},
           {.rta_len = static_cast<uint16_t>(RTA_LENGTH(bytes)), .rta_type = RTA_DST},
           end.address};
  const auto route = ask_kernel<rtmsg>(NETLINK_ROUTE, RTM_GETROUTE, wanted,
                                       sizeof(rtmsg) + wanted.destination.rta_len);
  return route ? route->rtm_type == RTN_LOCAL : errno != ENETUNREACH && errno != EHOSTUNREACH;
}

SocketOwner owner_of_peer(kj::AsyncIoStream& socket, bool peer_listens) {
  const SocketEnd peer = end_of(socket, &kj::AsyncIoStream::getpeername);
  if (!is_own_address(peer)) return {};
  const SocketEnd own = end_of(socket, &kj::AsyncIoStream::getsockname);
  auto found = find_by_diag(peer, own);
  // sock_diag is often a module, which small guests and locked-down hosts cannot load. It then
  // fails to find even this process's own socket.
  const auto find_socket = found || find_by_diag(own, peer) ? find_by_diag : find_in_tables;
  if (find_socket == find_in_tables) found = find_socket(peer, own);
  // A socket that no process holds, because it is closed or yet to be accepted, has no inode and is
  // reported as root's. In the second case, the listening socket shows the real owner.
  if (peer_listens && found && found->idiag_inode == 0) {
    found = find_socket(peer, {});
  } else if (found && found->idiag_state == TCP_LISTEN) {
    found.reset();
  }
  // This throws if the connection has been reset. The peer's port may then belong to another
  // socket, whose owner must not be reported.
  end_of(socket, &kj::AsyncIoStream::getpeername);
  if (!found || found->idiag_inode == 0) return {.is_local = true};
  return {.is_local = true, .id = found->idiag_uid};
}

}  // namespace

SocketOwner owner_of_client(kj::AsyncIoStream& accepted) { return owner_of_peer(accepted, false); }
SocketOwner owner_of_server(kj::AsyncIoStream& dialed) { return owner_of_peer(dialed, true); }

}  // namespace heddle
