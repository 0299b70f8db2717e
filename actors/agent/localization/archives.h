#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "actors/agent/isolation/new_tree.h"

// Each of these throws std::runtime_error for a damaged archive, for a special file in it, and for
// what a NewTree refuses.
namespace heddle {

inline constexpr int64_t kMaxUnpackedBytes = int64_t{256} << 20;
inline constexpr int64_t kMaxUnpackedEntries = 100'000;

// Unpacks a job's shipped files, a tar archive within the limits above, into a new folder.
void unpack_shipped_files(std::span<const unsigned char> archive,
                          const std::filesystem::path& folder);

enum class ArchiveFormat { zip, tar };  // A tar archive may be compressed with gzip.
using EntryFilter = std::function<bool(const std::string& path)>;

// With no filter, every entry is wanted.
void unpack_archive(const std::filesystem::path& file, ArchiveFormat format,
                    const EntryFilter& is_wanted, NewTree& tree);

}  // namespace heddle
