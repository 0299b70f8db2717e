#pragma once

#include <kj/async-io.h>
#include <sys/types.h>

#include <optional>

namespace heddle {

// Whose socket is at the other end of a TCP connection, as the kernel has it.
struct SocketOwner {
  bool is_local = false;  // The peer is on this machine, at any of its addresses.
  // Absent for another machine's, and for a socket that its process has closed already.
  std::optional<uid_t> id;
};

// These throw kj::Exception if the connection is gone.
SocketOwner owner_of_client(kj::AsyncIoStream& accepted);
SocketOwner owner_of_server(kj::AsyncIoStream& dialed);

}  // namespace heddle
