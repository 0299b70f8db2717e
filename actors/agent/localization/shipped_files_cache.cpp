#include "actors/agent/localization/shipped_files_cache.h"

#include <algorithm>

namespace heddle {

Message ShippedFilesCache::find(ApplicationId application, Time now) {
  const auto found = entries_.find(application);
  if (found == entries_.end() || !found->second.shipped_files) return {};
  found->second.touched_at = now;
  return found->second.shipped_files;
}

bool ShippedFilesCache::should_ask(ApplicationId application, Time now) {
  const auto [entry, added] = entries_.try_emplace(application, Entry{{}, now});
  if (!added && now - entry->second.touched_at < std::chrono::milliseconds(500)) return false;
  entry->second.touched_at = now;
  return true;
}

void ShippedFilesCache::add(ApplicationId application, Message shipped_files, Time now) {
  entries_.erase(application);
  size_t bytes = shipped_files.bytes().size();
  for (const auto& [id, entry] : entries_) bytes += entry.shipped_files.bytes().size();
  while (bytes > kCapacityBytes && !entries_.empty()) {
    const auto oldest =
        std::min_element(entries_.begin(), entries_.end(), [](const auto& left, const auto& right) {
          return left.second.touched_at < right.second.touched_at;
        });
    bytes -= oldest->second.shipped_files.bytes().size();
    entries_.erase(oldest);
  }
  entries_[application] = {std::move(shipped_files), now};
}

void ShippedFilesCache::expire(Time now) {
  std::erase_if(entries_,
                [&](const auto& entry) { return now - entry.second.touched_at > kIdleLimit; });
}

}  // namespace heddle
