#pragma once

#include <kj/async-io.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "actors/net/rpc/frame_stream.h"
#include "actors/net/rpc/identity.h"
#include "actors/net/rpc/remote_error.h"
#include "actors/net/rpc/token_sasl.h"
#include "actors/net/sockets/connection_quota.h"
#include "policies/model/time.h"

namespace google::protobuf {
class Descriptor;
}

namespace heddle::hadoop {

// The identity and the timer outlive the handler's promise. The request lasts only until the
// handler returns.
struct Call {
  const Identity& caller;
  std::string_view request;
  kj::Timer& timer;

  // Refuses the call if its request is not a valid `Request`.
  template <class Request>
  Request parse() const {
    Request parsed;
    parse(parsed);
    return parsed;
  }
  template <class Request>
  void parse(Request& parsed) const {
    require_few_entries(*Request::descriptor());
    if (!parsed.ParseFromArray(request.data(), static_cast<int>(request.size()))) {
      refuse(errors::kRpcServer, "the request is not this method's protobuf message");
    }
  }

  // Refuses a request with too many list entries, at any depth, before it is parsed. An empty entry
  // takes two bytes on the wire but a hundred in memory.
  void require_few_entries(const google::protobuf::Descriptor& type) const;
};

// Gives the reply's bytes, or fails through refuse(). Any I/O thread may call it, and its promise
// is dropped if the connection ends.
using Handler = std::function<kj::Promise<std::string>(const Call&)>;
using Methods = std::map<std::string, Handler, std::less<>>;
// By Java name: "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB".
using Protocols = std::map<std::string, Methods, std::less<>>;
// As the name of a protocol or a method: any that has no entry of its own.
inline constexpr const char* kAnyName = "*";

struct RpcLimits {
  size_t greeting_frame_bytes = size_t{16} << 10;  // Until the caller is known.
  size_t frame_bytes = size_t{16} << 20;
  size_t arriving_bytes = size_t{256} << 20;  // Of large frames, over all of a port's connections.
  size_t calls_in_flight = 64;   // On a connection. No more is read from it until one is answered.
  size_t user_name_bytes = 256;  // A name goes into node tokens, whose length SASL limits.
  Duration greet_within = std::chrono::seconds(60);
  Duration idle = std::chrono::minutes(5);  // Without a whole frame, or with a reply unread.
  size_t unread_bytes = size_t{256} << 20;  // Of large replies, over all of a port's connections.
  Duration large_frame_within = std::chrono::seconds(60);  // To arrive, or to be read.
  // Limits for peers outside the trusted networks. `strangers` can only be refused; `unproved`
  // applies on a port that needs tokens, until the peer has proved one.
  ConnectionLimits strangers{.total = 128, .per_address = 16};
  ConnectionLimits unproved{.total = 4096, .per_address = 64};
};

enum class RpcPort : uint8_t {
  node,
  // Its clients may fail over, so errors' classes are changed: see error_for_manager_client().
  manager,
  // Like `manager`, but tokens are optional: only a local account that acts as another user needs
  // one.
  manager_for_users,
};

// Hadoop's RPC, for the protocols of one port. A Listener limits the connections.
class RpcServer {
 public:
  // With `passwords`, callers need a token, except on RpcPort::manager_for_users. For a caller with
  // no token, handlers get the name that it claims.
  explicit RpcServer(Protocols protocols, TokenPasswords passwords = {}, RpcLimits limits = {},
                     RpcPort port = RpcPort::node);

  // From any I/O thread; it lasts as long as the connection. `distrust` is what to tell this peer
  // if it comes without a token: TrustedNetworks::refusal().
  kj::Promise<void> serve(kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer,
                          const std::string& peer, std::optional<std::string> distrust = {},
                          std::optional<LocalAccount> account = {});

 private:
  class Connection;

  const Protocols protocols_;
  const TokenPasswords passwords_;
  const RpcLimits limits_;
  const RpcPort port_;
  const bool needs_token_ = passwords_ && port_ != RpcPort::manager_for_users;
  FrameBudget budget_;
  ByteBudget unread_;
  ConnectionQuota strangers_;
};

}  // namespace heddle::hadoop
