#pragma once

#include <zlib.h>

#include <cstdint>
#include <string_view>

namespace heddle {

// zlib's CRC-32. To continue a checksum, pass that of the preceding bytes as `before`.
inline uint32_t crc32_of(std::string_view bytes, uint32_t before = 0) {
  // Given a null pointer, zlib would return the initial value instead of `before`.
  if (bytes.empty()) return before;
  return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace heddle
