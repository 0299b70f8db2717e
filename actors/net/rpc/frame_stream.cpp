#include "actors/net/rpc/frame_stream.h"

#include <fmt/core.h>

#include "actors/net/rpc/frames.h"
#include "actors/net/rpc/remote_error.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/streams.h"

namespace heddle::hadoop {
namespace {

// Most connections are a master's, and carry only short calls.
constexpr size_t kFirstBufferBytes = 256;
constexpr size_t kRestingBufferBytes = 4096;
constexpr size_t kMostDiscardedBytes = size_t{128} << 20;

size_t length_within(std::string_view bytes, size_t most_bytes) {
  const size_t length = frame_length(bytes);
  if (length > most_bytes) {
    refuse(errors::kRpcServer,
           fmt::format("a frame of {} bytes is past the limit of {}", length, most_bytes));
  }
  return length;
}

}  // namespace

FrameStream::FrameStream(kj::Own<kj::AsyncIoStream> stream, ByteBudget& budget)
    : stream_(kj::mv(stream)), claim_(budget), written_(kj::Promise<void>(kj::READY_NOW).fork()) {
  resize_buffer(kFirstBufferBytes);
}

void FrameStream::release_frame() {
  if (buffer_.size() > kRestingBufferBytes && end_ - begin_ <= kRestingBufferBytes) {
    resize_buffer(kRestingBufferBytes);
  }
}

kj::Promise<std::string_view> FrameStream::read_bytes(size_t count) {
  release_frame();
  return fill(count);
}

kj::Promise<std::string_view> FrameStream::read_frame(size_t most_bytes) {
  return read_bytes(kFrameLengthBytes).then([this, most_bytes](std::string_view bytes) {
    return fill(length_within(bytes, most_bytes));
  });
}

kj::Promise<std::string_view> FrameStream::read_frame(size_t most_bytes, kj::Timer& timer,
                                                      Duration within) {
  return read_bytes(kFrameLengthBytes).then([=, this, &timer](std::string_view bytes) {
    const size_t length = length_within(bytes, most_bytes);
    if (length <= ByteClaim::kFreeBytes) return fill(length);
    return fill(length).exclusiveJoin(
        timer.afterDelay(to_kj(within)).then([=]() -> std::string_view {
          refuse(errors::kRetriable,
                 fmt::format("a frame of {} bytes was not whole in {:g} seconds", length,
                             to_seconds(within)));
        }));
  });
}

kj::Promise<std::string_view> FrameStream::fill(size_t count) {
  if (end_ - begin_ >= count) {
    begin_ += count;
    return std::string_view(buffer_).substr(begin_ - count, count);
  }
  if (end_ == buffer_.size() && end_ < kRestingBufferBytes) {
    resize_buffer(std::min(2 * end_, kRestingBufferBytes));
  }
  if (begin_ > 0) {
    std::copy(buffer_.data() + begin_, buffer_.data() + end_, buffer_.data());
    end_ -= std::exchange(begin_, 0);
  }
  if (end_ == buffer_.size()) resize_buffer(std::min(count, 4 * buffer_.size()));
  const size_t wanted = std::min(count, buffer_.size()) - end_;
  return stream_->tryRead(buffer_.data() + end_, wanted, buffer_.size() - end_)
      .then([this, count, wanted](size_t arrived) -> kj::Promise<std::string_view> {
        if (arrived < wanted) return connection_failure("the peer closed the connection");
        end_ += arrived;
        return fill(count);
      });
}

void FrameStream::resize_buffer(size_t size) {
  if (size <= claim_.bytes()) {
    claim_.shrink(claim_.bytes() - size);
  } else if (!claim_.grow(size - claim_.bytes())) {
    refuse(errors::kRetriable, "too many large requests are arriving at once; try again");
  }
  std::string resized(size, '\0');
  buffer_.copy(resized.data(), end_ - begin_, begin_);
  buffer_ = std::move(resized);
  end_ -= std::exchange(begin_, 0);
}

kj::Promise<void> FrameStream::write(std::string bytes) {
  // The closure, and so the bytes, would be gone before a slow write had ended.
  auto held = kj::heap<std::string>(std::move(bytes));
  written_ = written_.addBranch()
                 .then([this, held = kj::mv(held)]() mutable {
                   auto writing = stream_->write(held->data(), held->size());
                   return writing.attach(kj::mv(held));
                 })
                 .fork();
  return written_.addBranch();
}

kj::Promise<void> FrameStream::hang_up() {
  stream_->shutdownWrite();
  begin_ = end_ = 0;
  resize_buffer(ByteClaim::kFreeBytes);
  return discard(kMostDiscardedBytes);
}

kj::Own<kj::AsyncIoStream> FrameStream::detach() {
  std::string unread = buffer_.substr(begin_, end_ - begin_);
  begin_ = end_ = 0;
  return with_prefix(std::move(unread), kj::mv(stream_));
}

kj::Promise<void> FrameStream::discard(size_t most_bytes) {
  return stream_->tryRead(buffer_.data(), 1, buffer_.size())
      .then([this, most_bytes](size_t arrived) -> kj::Promise<void> {
        if (arrived == 0 || arrived >= most_bytes) return kj::READY_NOW;
        return discard(most_bytes - arrived);
      });
}

}  // namespace heddle::hadoop
