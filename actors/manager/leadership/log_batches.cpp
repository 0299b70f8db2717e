#include "actors/manager/leadership/log_batches.h"

#include <capnp/endian.h>

#include <cstring>

#include "actors/runtime/crc32.h"
#include "messages/store/store.capnp.h"

namespace heddle::zookeeper {
namespace {

// Keeps a snapshot's batches far below what Cap'n Proto can hold in one message.
constexpr size_t kBatchBytes = size_t{1} << 20;

struct BatchHeader {
  capnp::_::WireValue<uint32_t> size;
  capnp::_::WireValue<uint32_t> crc;
};

uint32_t crc_of(std::span<const unsigned char> bytes) {
  return crc32_of({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

void append_batch(std::span<const StoreChange> changes, std::string& bytes) {
  const Message batch = Message::make<wire::LogBatch>([&](wire::LogBatch::Builder out) {
    auto list = out.initChanges(changes.size());
    for (unsigned i = 0; i < list.size(); ++i) {
      list[i].setKey(changes[i].key);
      if (const auto& value = changes[i].value) list[i].setValue({value->data(), value->size()});
    }
  });
  BatchHeader header{};
  header.size.set(batch.bytes().size());
  header.crc.set(crc_of(batch.bytes()));
  bytes.append(reinterpret_cast<const char*>(&header), sizeof(header));
  bytes.append(batch.bytes().begin(), batch.bytes().end());
}

void apply_batch(const Message& batch, StateBackend& backend) {
  const auto list = batch.as<wire::LogBatch>().getChanges();
  std::vector<StoreChange> changes;
  for (const auto change : list) {
    changes.push_back({change.getKey()});
    if (change.hasValue())
      changes.back().value = {change.getValue().begin(), change.getValue().size()};
  }
  backend.commit(changes);
}

}  // namespace

std::string to_batches(std::span<const StoreChange> changes) {
  std::string bytes;
  while (!changes.empty()) {
    size_t count = 0;
    for (size_t size = 0; count < changes.size() && size < kBatchBytes; ++count) {
      const auto& [key, value] = changes[count];
      size += key.size() + (value ? value->size() : 0);
    }
    append_batch(changes.first(count), bytes);
    changes = changes.subspan(count);
  }
  return bytes;
}

bool apply_batches(std::string_view text, StateBackend& backend) {
  std::span bytes(reinterpret_cast<const unsigned char*>(text.data()), text.size());
  BatchHeader header{};
  while (bytes.size() >= sizeof(header)) {
    std::memcpy(&header, bytes.data(), sizeof(header));
    bytes = bytes.subspan(sizeof(header));
    const size_t size = header.size.get();
    if (size == 0 || size > bytes.size() || crc_of(bytes.first(size)) != header.crc.get())
      return false;
    apply_batch(Message::from_bytes(kType<wire::LogBatch>, bytes.first(size)), backend);
    bytes = bytes.subspan(size);
  }
  return bytes.empty();
}

std::vector<StoreChange> puts_of(const std::vector<StoredEntry>& entries) {
  std::vector<StoreChange> changes;
  changes.reserve(entries.size());
  for (const StoredEntry& entry : entries) changes.push_back({entry.key, entry.bytes()});
  return changes;
}

}  // namespace heddle::zookeeper
