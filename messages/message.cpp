#include "messages/message.h"

#include <kj/debug.h>

#include <cstdlib>
#include <cstring>
#include <vector>

namespace heddle {
namespace {

// A message that outgrows this is copied pointer by pointer. From calloc, it takes memory only as
// far as it has been used.
constexpr size_t kScratchWords = size_t{128} << 10;
using ScratchSegment = std::unique_ptr<void, decltype(&std::free)>;

// More than one is lent when a message is made while another is being filled.
struct ScratchStock {
  std::vector<ScratchSegment> segments;
  size_t lent = 0;
};

ScratchStock& scratch_stock() {
  thread_local ScratchStock stock;
  return stock;
}

}  // namespace

Message::Scratch::Scratch() {
  ScratchStock& stock = scratch_stock();
  if (stock.lent == stock.segments.size()) {
    ScratchSegment fresh(std::calloc(kScratchWords, sizeof(capnp::word)), &std::free);
    if (!fresh) throw std::bad_alloc();
    stock.segments.push_back(std::move(fresh));
  }
  words_ = {static_cast<capnp::word*>(stock.segments[stock.lent++].get()), kScratchWords};
}

Message::Scratch::~Scratch() { --scratch_stock().lent; }

kj::ArrayPtr<capnp::word> Message::allocate(uint64_t type, size_t words) {
  auto buffer = std::make_shared_for_overwrite<uint64_t[]>(kHeaderWords + words);
  buffer[kTypeWord] = type;
  buffer[kLengthWord] = words;
  auto* const body = reinterpret_cast<capnp::word*>(&buffer[kHeaderWords]);
  words_ = std::move(buffer);
  return {body, words};
}

Message Message::seal(uint64_t type, capnp::MessageBuilder& builder) {
  const auto segments = builder.getSegmentsForOutput();
  if (segments.size() > 1) return copy_of(type, builder.getRoot<capnp::AnyStruct>().asReader());
  Message message;
  auto bytes = message.allocate(type, segments[0].size()).asBytes();
  std::memcpy(bytes.begin(), segments[0].begin(), bytes.size());
  return message;
}

Message Message::copy_of(uint64_t type, capnp::AnyStruct::Reader body) {
  Message message;
  auto words = message.allocate(type, body.totalSize().wordCount + 1);  // And the root.
  std::memset(words.asBytes().begin(), 0, words.asBytes().size());
  capnp::FlatMessageBuilder builder(words);
  builder.getRoot<capnp::AnyPointer>().setAs<capnp::AnyStruct>(body);
  return message;
}

Message Message::from_bytes(uint64_t type, std::span<const unsigned char> bytes) {
  KJ_REQUIRE(!bytes.empty() && bytes.size() % sizeof(capnp::word) == 0, "truncated message");
  std::vector<uint64_t> aligned(bytes.size() / sizeof(capnp::word));
  std::memcpy(aligned.data(), bytes.data(), bytes.size());
  const kj::ArrayPtr<const capnp::word> segment(
      reinterpret_cast<const capnp::word*>(aligned.data()), aligned.size());
  // One walk measures and one copies. More than that means pointers that share their target,
  // which is how a small message poses as a huge one.
  const capnp::ReaderOptions options{.traversalLimitInWords = 2 * aligned.size() + 16,
                                     .nestingLimit = 32};
  capnp::SegmentArrayMessageReader reader(kj::arrayPtr(&segment, 1), options);
  return copy_of(type, reader.getRoot<capnp::AnyStruct>());
}

std::span<const unsigned char> Message::bytes() const {
  if (!words_) return {};
  return {reinterpret_cast<const unsigned char*>(body()),
          words_[kLengthWord] * sizeof(capnp::word)};
}

}  // namespace heddle
