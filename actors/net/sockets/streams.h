#pragma once

#include <kj/async-io.h>

#include <memory>
#include <optional>
#include <string>

#include "actors/net/sockets/byte_budget.h"
#include "policies/model/time.h"

namespace heddle {

// Passes everything to another stream, for a subclass to change a part.
class ForwardingStream : public kj::AsyncIoStream {
 public:
  explicit ForwardingStream(kj::Own<kj::AsyncIoStream> inner) : inner_(kj::mv(inner)) {}

  kj::Promise<size_t> tryRead(void* buffer, size_t least, size_t most) override;
  kj::Promise<void> write(const void* buffer, size_t size) override;
  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override;
  kj::Promise<void> whenWriteDisconnected() override;
  void shutdownWrite() override;
  void getsockopt(int level, int option, void* value, kj::uint* length) override;

 protected:
  kj::AsyncIoStream& inner() { return *inner_; }

 private:
  kj::Own<kj::AsyncIoStream> inner_;
};

// None if the stream ends first.
kj::Promise<std::optional<char>> read_first_byte(kj::AsyncIoStream& stream);
// Puts back bytes that were read from `rest`, so that the next reader sees the whole stream.
kj::Own<kj::AsyncIoStream> with_prefix(std::string prefix, kj::Own<kj::AsyncIoStream> rest);

// Bounds the memory of a Cap'n Proto connection, relying on it to read a frame in one call and
// write it in one. A large incoming frame is charged to `arriving`. The stream fails if the budget
// lacks the room, or if a large frame takes too long in either direction. Bytes that have been
// written are released from `unread`, if that is given.
kj::Own<kj::AsyncIoStream> metered(kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer,
                                   Duration large_frame_within, ByteBudget& arriving,
                                   std::shared_ptr<ByteClaim> unread = nullptr);

// Has the kernel probe a quiet connection, and fail one whose other machine stays silent.
void keep_alive(kj::AsyncIoStream& socket, std::chrono::seconds probe_after,
                std::chrono::seconds fail_after);

}  // namespace heddle
