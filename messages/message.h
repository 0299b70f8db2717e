#pragma once

#include <capnp/any.h>
#include <capnp/generated-header-support.h>
#include <capnp/message.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace heddle {

// For `switch (message.type())`. It is the schema's id for the struct, which is derived from the
// struct's name. So a struct that crosses a link must never be renamed.
template <class Body>
inline constexpr uint64_t kType = capnp::typeId<Body>();

// One Cap'n Proto struct in an immutable, ref-counted buffer. Copies are cheap, and any thread may
// read one.
class Message {
 public:
  Message() = default;

  // Message::make<wire::Stop>([&](wire::Stop::Builder stop) { ... })
  template <class Body, class Fill>
  static Message make(Fill&& fill) {
    const Scratch scratch;
    capnp::MallocMessageBuilder builder(scratch.words());
    fill(builder.initRoot<Body>());
    return seal(kType<Body>, builder);
  }

  template <class Body>
  static Message make() {
    return make<Body>([](auto) {});
  }

  // A deep copy. It checks every pointer, within the reader's own limits, and throws kj::Exception
  // at a bad one, so use it to take in untrusted data too.
  template <class Reader>
  static Message copy_of(Reader body) {
    return copy_of(kType<capnp::FromReader<Reader>>, capnp::AnyStruct::Reader(body));
  }
  static Message copy_of(uint64_t type, capnp::AnyStruct::Reader body);

  // Checks and copies what bytes() gave. Throws kj::Exception if it is damaged.
  static Message from_bytes(uint64_t type, std::span<const unsigned char> bytes);
  // One segment, without a segment table.
  std::span<const unsigned char> bytes() const;

  explicit operator bool() const { return words_ != nullptr; }
  uint64_t type() const { return words_ ? words_[kTypeWord] : 0; }

  // The reader is valid as long as any copy of this message lives. It has no traversal limit, so it
  // can be read any number of times.
  template <class Body>
  typename Body::Reader as() const {
    KJ_IREQUIRE(type() == kType<Body>);
    return capnp::readMessageUnchecked<Body>(body());
  }

 private:
  // What the buffer holds before the body.
  static constexpr size_t kTypeWord = 0;
  static constexpr size_t kLengthWord = 1;
  static constexpr size_t kHeaderWords = 2;

  // A zeroed first segment for a builder, borrowed from a thread-local pool. The builder clears
  // only the part that it used, so reuse is cheap.
  class Scratch {
   public:
    Scratch();
    ~Scratch();
    KJ_DISALLOW_COPY(Scratch);
    kj::ArrayPtr<capnp::word> words() const { return words_; }

   private:
    kj::ArrayPtr<capnp::word> words_;
  };

  static Message seal(uint64_t type, capnp::MessageBuilder& builder);
  kj::ArrayPtr<capnp::word> allocate(uint64_t type, size_t words);
  const capnp::word* body() const {
    return words_ ? reinterpret_cast<const capnp::word*>(&words_[kHeaderWords]) : nullptr;
  }

  std::shared_ptr<const uint64_t[]> words_;
};

inline std::string_view view(capnp::Text::Reader text) { return {text.begin(), text.size()}; }

}  // namespace heddle
