#include "actors/net/rpc/rpc_client.h"

#include <fmt/core.h>
#include <openssl/rand.h>

#include "actors/net/rpc/frame_stream.h"
#include "actors/net/rpc/frames.h"
#include "actors/net/rpc/sasl.h"
#include "actors/net/sockets/io_threads.h"

namespace heddle::hadoop {
namespace {

constexpr size_t kMostReplyBytes = size_t{16} << 20;
constexpr size_t kClientIdBytes = 16;
constexpr int32_t kOnlyCall = 0;

class OutgoingCall {
 public:
  OutgoingCall(kj::Own<kj::AsyncIoStream> stream, RemoteCall call, kj::Timer& timer)
      : call_(std::move(call)), timer_(timer), stream_(kj::mv(stream), budget_) {
    RAND_bytes(reinterpret_cast<unsigned char*>(client_id_.data()), kClientIdBytes);
  }

  kj::Promise<std::string> run() {
    if (!call_.credentials->uses_sasl()) return exchange(make_preamble(false) + call_frames());
    return initiate_sasl(stream_, *call_.credentials, make_preamble(true),
                         {kMostReplyBytes, budget_, timer_, call_.answer_within})
        .then([this] { return exchange(call_frames()); });
  }

 private:
  kj::Promise<std::string> exchange(std::string frames) {
    return stream_.write(std::move(frames))
        .then([this] { return stream_.read_frame(kMostReplyBytes); })
        .then([](std::string_view bytes) { return std::string(require_success(bytes).body); });
  }

  std::string call_frames() const {
    pb::ConnectionContext context;
    context.set_protocol(call_.protocol);
    const Claim claim = call_.credentials->claim();
    if (claim.proxy_for) context.mutable_user()->set_real(claim.user);
    if (!claim.user.empty())
      context.mutable_user()->set_effective(claim.proxy_for.value_or(claim.user));
    pb::MethodHeader method;
    method.set_method(call_.method);
    method.set_protocol(call_.protocol);
    method.set_version(kProtocolVersion);
    return make_frame({call_header(kContextCall, client_id_), context.SerializeAsString()}) +
           make_frame(
               {call_header(kOnlyCall, client_id_), method.SerializeAsString(), call_.request});
  }

  const RemoteCall call_;
  kj::Timer& timer_;
  std::string client_id_ = std::string(kClientIdBytes, '\0');
  // A wrapped reply is held both as a packet and as a frame.
  ByteBudget budget_{2 * kMostReplyBytes};
  FrameStream stream_;
};

}  // namespace

kj::Promise<std::string> call_remote(kj::AsyncIoProvider& io, const Endpoint& peer,
                                     RemoteCall call) {
  auto giving_up = fail_after<std::string>(
      io.getTimer(), call.answer_within,
      fmt::format("no answer came within {:g} seconds", to_seconds(call.answer_within)));
  const CredentialsPtr credentials = call.credentials;
  return kj::evalNow([&] { return io.getNetwork().parseAddress(peer.to_string()); })
      .then([](kj::Own<kj::NetworkAddress> address) {
        auto connecting = address->connect();
        return connecting.attach(kj::mv(address));
      })
      .then([credentials, host = peer.host](OwnStream socket) {
        return credentials->secure(kj::mv(socket), host).attach(kj::cp(credentials));
      })
      .then([&io, call = std::move(call)](kj::Own<kj::AsyncIoStream> stream) mutable {
        auto outgoing = kj::heap<OutgoingCall>(kj::mv(stream), std::move(call), io.getTimer());
        auto running = outgoing->run();
        return running.attach(kj::mv(outgoing));
      })
      .exclusiveJoin(kj::mv(giving_up));
}

}  // namespace heddle::hadoop
