#pragma once

#include <kj/async.h>
#include <kj/timer.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "actors/net/authenticator.h"
#include "actors/net/rpc/remote_error.h"

namespace google::protobuf {
class Descriptor;
}

namespace heddle::hadoop {

// The caller and the timer outlive the handler's promise. The request lasts only until the
// handler returns.
struct Call {
  const Principal& caller;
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

}  // namespace heddle::hadoop
