#include "actors/net/sockets/gathering_stream.h"

#include <utility>
#include <vector>

#include "actors/net/sockets/streams.h"

namespace heddle {
namespace {

constexpr size_t kMostGatheredBytes = 4096;

class GatheringStream final : public ForwardingStream {
 public:
  using ForwardingStream::ForwardingStream;

  kj::Promise<void> write(const void* buffer, size_t size) override {
    auto pieces = kj::heapArray({kj::arrayPtr(static_cast<const kj::byte*>(buffer), size)});
    auto writing = write(pieces);
    return writing.attach(kj::mv(pieces));
  }

  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override {
    size_t size = gathered_.size();
    for (const auto& piece : pieces) size += piece.size();
    if (size > kMostGatheredBytes) {
      return std::exchange(flushed_, kj::READY_NOW).then([this, pieces] {
        return ForwardingStream::write(pieces);
      });
    }
    if (gathered_.empty() && size > 0) flush_soon();
    gathered_.reserve(size);
    for (const auto& piece : pieces) gathered_.insert(gathered_.end(), piece.begin(), piece.end());
    return kj::READY_NOW;
  }

 private:
  void flush_soon() {
    flushed_ = flushed_.then([this] { return kj::evalLast([this] { return flush(); }); })
                   .eagerlyEvaluate(nullptr);
  }

  kj::Promise<void> flush() {
    std::vector<kj::byte> bytes = std::exchange(gathered_, {});
    auto writing = ForwardingStream::write(bytes.data(), bytes.size());
    return writing.attach(std::move(bytes));
  }

  std::vector<kj::byte> gathered_;
  kj::Promise<void> flushed_ = kj::READY_NOW;
};

}  // namespace

kj::Own<kj::AsyncIoStream> gathering(kj::Own<kj::AsyncIoStream> stream) {
  return kj::heap<GatheringStream>(kj::mv(stream));
}

}  // namespace heddle
