#pragma once

#include <optional>
#include <string>

namespace heddle {

// The account that owns the socket of a caller on this machine.
struct LocalAccount {
  std::string name;         // Empty if the kernel does not say.
  bool privileged = false;  // Root or the manager's own, which may name any user.
};

// Who is at the other end of a connection, in any protocol. ManagerCalls::identify() judges it.
struct Identity {
  std::string peer;       // An IP address.
  std::string user;       // As claimed. Empty if only a token says.
  std::string proxy_for;  // Whom `user` asks to act as. Nothing has yet checked that it may.
  std::string token;      // The identifier of the token whose password it has proved.
  std::optional<LocalAccount> account;
};

}  // namespace heddle
