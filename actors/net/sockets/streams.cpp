#include "actors/net/sockets/streams.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <optional>
#include <utility>

#include "actors/net/sockets/io_threads.h"

namespace heddle {
namespace {

using Pieces = kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>>;

class PrefixedStream final : public ForwardingStream {
 public:
  PrefixedStream(std::string prefix, kj::Own<kj::AsyncIoStream> rest)
      : ForwardingStream(kj::mv(rest)), prefix_(std::move(prefix)) {}

  kj::Promise<size_t> tryRead(void* buffer, size_t least, size_t most) override {
    if (prefix_.empty()) return ForwardingStream::tryRead(buffer, least, most);
    auto* const bytes = static_cast<char*>(buffer);
    const size_t given = prefix_.copy(bytes, most);
    prefix_.erase(0, given);
    if (given >= least) return given;
    return ForwardingStream::tryRead(bytes + given, least - given, most - given)
        .then([given](size_t count) { return given + count; });
  }

 private:
  std::string prefix_;
};

class MeteredStream final : public ForwardingStream {
 public:
  MeteredStream(kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer, Duration large_frame_within,
                ByteBudget& arriving, std::shared_ptr<ByteClaim> unread)
      : ForwardingStream(kj::mv(stream)),
        timer_(timer),
        large_frame_within_(large_frame_within),
        arriving_(arriving),
        unread_(std::move(unread)) {}

  kj::Promise<size_t> tryRead(void* buffer, size_t least, size_t most) override {
    if (least <= ByteClaim::kFreeBytes) return ForwardingStream::tryRead(buffer, least, most);
    auto claim = kj::heap<ByteClaim>(arriving_);
    if (!claim->grow(least)) return connection_failure("too many large frames are arriving");
    return ForwardingStream::tryRead(buffer, least, most)
        .exclusiveJoin(fail_after<size_t>(timer_, large_frame_within_, "a large frame has stalled"))
        .attach(kj::mv(claim));
  }

  kj::Promise<void> write(const void* buffer, size_t size) override {
    return watch(ForwardingStream::write(buffer, size), size);
  }

  kj::Promise<void> write(Pieces pieces) override {
    size_t size = 0;
    for (const auto& piece : pieces) size += piece.size();
    return watch(ForwardingStream::write(pieces), size);
  }

 private:
  kj::Promise<void> watch(kj::Promise<void> writing, size_t size) {
    if (size > ByteClaim::kFreeBytes) {
      writing = writing.exclusiveJoin(
          fail_after(timer_, large_frame_within_, "a large frame goes unread"));
    }
    if (!unread_) return writing;
    return writing.then([this, size] { unread_->shrink(size); });
  }

  kj::Timer& timer_;
  const Duration large_frame_within_;
  ByteBudget& arriving_;
  const std::shared_ptr<ByteClaim> unread_;
};

}  // namespace

kj::Promise<size_t> ForwardingStream::tryRead(void* buffer, size_t least, size_t most) {
  return inner_->tryRead(buffer, least, most);
}

kj::Promise<void> ForwardingStream::write(const void* buffer, size_t size) {
  return inner_->write(buffer, size);
}

kj::Promise<void> ForwardingStream::write(Pieces pieces) { return inner_->write(pieces); }

kj::Promise<void> ForwardingStream::whenWriteDisconnected() {
  return inner_->whenWriteDisconnected();
}

void ForwardingStream::shutdownWrite() { inner_->shutdownWrite(); }

void ForwardingStream::getsockopt(int level, int option, void* value, kj::uint* length) {
  inner_->getsockopt(level, option, value, length);
}

kj::Promise<std::optional<char>> read_first_byte(kj::AsyncIoStream& stream) {
  auto first = kj::heap<char>();
  auto arrived = stream.tryRead(first.get(), 1, 1);
  return arrived.then([first = kj::mv(first)](size_t count) {
    return count == 0 ? std::nullopt : std::optional(*first);
  });
}

kj::Own<kj::AsyncIoStream> with_prefix(std::string prefix, kj::Own<kj::AsyncIoStream> rest) {
  if (prefix.empty()) return rest;
  return kj::heap<PrefixedStream>(std::move(prefix), kj::mv(rest));
}

kj::Own<kj::AsyncIoStream> metered(kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer,
                                   Duration large_frame_within, ByteBudget& arriving,
                                   std::shared_ptr<ByteClaim> unread) {
  return kj::heap<MeteredStream>(kj::mv(stream), timer, large_frame_within, arriving,
                                 std::move(unread));
}

void keep_alive(kj::AsyncIoStream& socket, std::chrono::seconds probe_after,
                std::chrono::seconds fail_after) {
  const auto set = [&socket](int level, int option, int value) {
    socket.setsockopt(level, option, &value, sizeof(value));
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, static_cast<int>(probe_after.count()));
  set(IPPROTO_TCP, TCP_KEEPINTVL, static_cast<int>(probe_after.count()));
  set(IPPROTO_TCP, TCP_USER_TIMEOUT,
      static_cast<int>(std::chrono::milliseconds(fail_after).count()));
}

}  // namespace heddle
