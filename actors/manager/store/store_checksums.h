#pragma once

#include "actors/manager/store/durable_store.h"

namespace heddle {

inline constexpr uint32_t kFirstFormatWithChecksums = 2;

// CRC-32. `before` is that of the bytes that precede these.
uint32_t checksum_of(std::string_view bytes, uint32_t before = 0);

// The value, followed by its length and by a checksum of the key and the value.
std::string with_checksum(std::string_view key, std::string_view value);
// The value again. None if it has changed, or belongs to another key.
std::optional<std::string_view> without_checksum(std::string_view key, std::string_view stored);

// Keeps a checksum with each record of `raw`, and a seal over all of them. Its callers see neither.
// Any call but replace() throws DamagedStore at a record that has changed, or is lost or added. A
// format that has no checksums, or that this release does not know, passes through as it is.
std::unique_ptr<DurableStore> with_checksums(std::shared_ptr<DurableStore> raw);

}  // namespace heddle
