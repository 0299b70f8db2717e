#include "actors/net/link/rpc_connection.h"

#include <capnp/rpc-twoparty.h>
#include <capnp/serialize-async.h>

#include "actors/net/sockets/io_threads.h"

namespace heddle {
namespace {

using capnp::rpc::twoparty::Side;

constexpr size_t kMaxUnsentFrames = 64;

}  // namespace

// The network has one size limit for both directions; this lowers it for what comes in.
class RpcConnection::BoundedStream final : public capnp::MessageStream {
 public:
  BoundedStream(kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer, size_t max_incoming_bytes,
                std::function<size_t()> unsent_frames)
      : stream_(kj::mv(stream)),
        frames_(*stream_),
        timer_(timer),
        max_incoming_words_(max_incoming_bytes / sizeof(capnp::word)),
        unsent_frames_(std::move(unsent_frames)) {}

  kj::Promise<kj::Maybe<capnp::MessageReaderAndFds>> tryReadMessage(
      kj::ArrayPtr<kj::AutoCloseFd> descriptors, capnp::ReaderOptions options,
      kj::ArrayPtr<capnp::word> scratch) override {
    if (unsent_frames_() > kMaxUnsentFrames) {
      return timer_.afterDelay(10 * kj::MILLISECONDS).then([=, this] {
        return tryReadMessage(descriptors, options, scratch);
      });
    }
    options.traversalLimitInWords = max_incoming_words_;
    return frames_.tryReadMessage(descriptors, options, scratch);
  }

  kj::Promise<void> writeMessage(
      kj::ArrayPtr<const int> descriptors,
      kj::ArrayPtr<const kj::ArrayPtr<const capnp::word>> segments) override {
    return frames_.writeMessage(descriptors, segments);
  }

  kj::Promise<void> writeMessages(
      kj::ArrayPtr<kj::ArrayPtr<const kj::ArrayPtr<const capnp::word>>> messages) override {
    return frames_.writeMessages(messages);
  }

  kj::Maybe<int> getSendBufferSize() override { return frames_.getSendBufferSize(); }
  kj::Promise<void> end() override { return frames_.end(); }

 private:
  kj::Own<kj::AsyncIoStream> stream_;
  capnp::AsyncIoMessageStream frames_;
  kj::Timer& timer_;
  size_t max_incoming_words_;
  std::function<size_t()> unsent_frames_;
};

struct RpcConnection::Parts {
  Parts(kj::Own<kj::AsyncIoStream> bytes, kj::Timer& timer, size_t max_incoming_bytes,
        kj::Maybe<capnp::Capability::Client> offered)
      : stream(kj::mv(bytes), timer, max_incoming_bytes,
               [this] { return network.getCurrentQueueCount(); }),
        network(stream, offered == nullptr ? Side::CLIENT : Side::SERVER,
                {.traversalLimitInWords = kMaxReplyBytes / sizeof(capnp::word)}),
        rpc(network, kj::mv(offered)) {
    rpc.setFlowLimit(max_incoming_bytes / sizeof(capnp::word));
  }

  BoundedStream stream;
  capnp::TwoPartyVatNetwork network;
  capnp::RpcSystem<capnp::rpc::twoparty::VatId> rpc;
};

RpcConnection::RpcConnection(kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer,
                             size_t max_incoming_bytes,
                             kj::Maybe<capnp::Capability::Client> offered)
    : parts_(kj::heap<Parts>(kj::mv(stream), timer, max_incoming_bytes, kj::mv(offered))) {}

RpcConnection::~RpcConnection() noexcept(false) = default;

capnp::Capability::Client RpcConnection::bootstrap() {
  capnp::MallocMessageBuilder scratch(8);
  auto server = scratch.getRoot<capnp::rpc::twoparty::VatId>();
  server.setSide(Side::SERVER);
  return parts_->rpc.bootstrap(server);
}

kj::Promise<void> RpcConnection::on_disconnect() { return parts_->network.onDisconnect(); }

kj::Promise<kj::Own<kj::AsyncIoStream>> connect_within(kj::AsyncIoProvider& io,
                                                       const Endpoint& endpoint, Duration limit) {
  return io.getNetwork()
      .parseAddress(kj::str(endpoint.to_string()))
      .then(
          [](kj::Own<kj::NetworkAddress> address) {
            auto connecting = address->connect();
            return connecting.attach(kj::mv(address));
          },
          [](kj::Exception&&) -> kj::Promise<kj::Own<kj::AsyncIoStream>> {
            return connection_failure("the host name does not resolve");
          })
      .exclusiveJoin(
          fail_after<kj::Own<kj::AsyncIoStream>>(io.getTimer(), limit, "connecting timed out"));
}

}  // namespace heddle
