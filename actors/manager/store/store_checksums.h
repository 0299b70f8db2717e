#pragma once

#include "actors/manager/store/durable_store.h"

namespace heddle {

inline constexpr uint32_t kFirstFormatWithChecksums = 2;

// The value, followed by its length and by a checksum of the key and the value.
std::string with_checksum(std::string_view key, std::string_view value);
// Strips the checksum. nullopt if the value is corrupt, or belongs to another key.
std::optional<std::string_view> without_checksum(std::string_view key, std::string_view stored);

// Adds a checksum to each record of `raw`, and a seal: one record with the sum of all the
// checksums. Callers see neither. Any call but replace() throws DamagedStore on finding a record
// changed, lost or added. A format that has no checksums, or is unknown, passes through as it is.
std::unique_ptr<DurableStore> with_checksums(std::shared_ptr<DurableStore> raw);

}  // namespace heddle
