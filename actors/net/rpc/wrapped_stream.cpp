#include "actors/net/rpc/wrapped_stream.h"

#include "actors/net/rpc/frame_stream.h"
#include "actors/net/rpc/remote_error.h"
#include "actors/net/sockets/streams.h"
#include "messages/hadoop/rpc.pb.h"

namespace heddle::hadoop {
namespace {

class WrappedStream final : public ForwardingStream {
 public:
  WrappedStream(OwnStream stream, SaslSide side, std::unique_ptr<SecurityLayer> layer,
                const PacketLimits& limits)
      : ForwardingStream(kj::mv(stream)),
        side_(side),
        layer_(std::move(layer)),
        limits_(limits),
        packets_({&inner(), kj::NullDisposer::instance}, limits.budget) {}

  kj::Promise<size_t> tryRead(void* buffer, size_t least, size_t most) override {
    return fill(static_cast<char*>(buffer), 0, least, most);
  }

  kj::Promise<void> write(const void* buffer, size_t size) override {
    return send({static_cast<const char*>(buffer), size});
  }

  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override {
    std::string joined;
    for (const auto& piece : pieces) joined.append(piece.asChars().begin(), piece.size());
    return send(joined);
  }

 private:
  kj::Promise<size_t> fill(char* buffer, size_t filled, size_t least, size_t most) {
    const size_t count = unread_.copy(buffer + filled, most - filled);
    unread_.remove_prefix(count);
    filled += count;
    // Until then, the packet's share of the budget stands for its plain bytes.
    if (unread_.empty()) {
      std::string().swap(plain_);
      packets_.release_frame();
    }
    if (filled >= least) return filled;
    return packets_.read_frame(limits_.most_bytes, limits_.timer, limits_.large_within)
        .then([=, this](std::string_view frame) {
          const pb::SaslStep packet = read_sasl_frame(side_, frame);
          require_state(packet, pb::SaslStep::WRAP);
          unread_ = plain_ = layer_->unwrap(packet.token());
          if (plain_.empty()) refuse(errors::kSasl, "a wrapped packet holds nothing");
          return fill(buffer, filled, least, most);
        });
  }

  kj::Promise<void> send(std::string_view plain) {
    std::string frames;
    pb::SaslStep packet;
    packet.set_state(pb::SaslStep::WRAP);
    for (size_t at = 0; at < plain.size(); at += SecurityLayer::kMostPlainBytes) {
      packet.set_token(layer_->wrap(plain.substr(at, SecurityLayer::kMostPlainBytes)));
      frames += sasl_frame(side_, packet);
    }
    return packets_.write(std::move(frames));
  }

  const SaslSide side_;
  const std::unique_ptr<SecurityLayer> layer_;
  const PacketLimits limits_;
  FrameStream packets_;
  std::string plain_;  // The last packet, unwrapped.
  std::string_view unread_ = plain_;
};

}  // namespace

OwnStream wrapped(OwnStream inner, SaslSide side, std::unique_ptr<SecurityLayer> layer,
                  const PacketLimits& limits) {
  return kj::heap<WrappedStream>(kj::mv(inner), side, std::move(layer), limits);
}

}  // namespace heddle::hadoop
