#pragma once

#include <kj/async-io.h>

#include <string>
#include <string_view>

#include "actors/net/sockets/byte_budget.h"
#include "policies/model/time.h"

namespace heddle::hadoop {

// Frames over a stream. Its buffer grows with what has arrived, never with what a length claims. KJ
// has no buffered asynchronous stream, and reading each length apart would double the system calls.
class FrameStream {
 public:
  FrameStream(kj::Own<kj::AsyncIoStream> stream, ByteBudget& budget);
  KJ_DISALLOW_COPY(FrameStream);

  // Only one read may be pending, and its bytes are valid until the next. It fails if the stream
  // ends, and with a remote_failure() past a limit.
  kj::Promise<std::string_view> read_bytes(size_t count);
  kj::Promise<std::string_view> read_frame(size_t most_bytes);
  // The same, but a frame that is large enough to count against the budget must arrive `within`
  // that time.
  kj::Promise<std::string_view> read_frame(size_t most_bytes, kj::Timer& timer, Duration within);
  // Frees the last read's bytes without waiting for the next read, and so their share of the
  // budget.
  void release_frame();

  // Any number of writes may be pending. They go out in order.
  kj::Promise<void> write(std::string bytes);
  // Ends our side, and discards what the peer still sends: closing on unread bytes would reset the
  // connection, and the peer might lose our last reply.
  kj::Promise<void> hang_up();

  // Gives up the stream, with what has arrived and is yet to be read put back. No read or write may
  // be pending.
  kj::Own<kj::AsyncIoStream> detach();
  void attach(kj::Own<kj::AsyncIoStream> stream) { stream_ = kj::mv(stream); }

 private:
  kj::Promise<std::string_view> fill(size_t count);
  void resize_buffer(size_t size);
  kj::Promise<void> discard(size_t most_bytes);

  kj::Own<kj::AsyncIoStream> stream_;
  ByteClaim claim_;  // For the buffer.
  std::string buffer_;
  size_t begin_ = 0;  // Of what has arrived, and is not yet handed out.
  size_t end_ = 0;
  kj::ForkedPromise<void> written_;
};

}  // namespace heddle::hadoop
