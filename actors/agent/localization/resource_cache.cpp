#include "actors/agent/localization/resource_cache.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "actors/agent/isolation/folder_tree.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr size_t kCacheKeyBytes = 16;

}  // namespace

CacheKey cache_key(const LocalResource& resource, std::string_view user, const Account& account,
                   ApplicationId application) {
  std::string content =
      fmt::format("{} {} {}{}{}", static_cast<int>(resource.type), resource.modified_at_ms,
                  resource.url(), '\0', resource.pattern);
  // Each account gets its own copy, since no other account could read it.
  if (account.ids) content += fmt::format("{}{}", '\0', account.ids->user);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(content.data()), content.size(), digest.data());
  CacheKey key;
  // The account that fetches a copy can change it, so with separate accounts even a public resource
  // is cached for each user.
  if (resource.visibility == LocalResource::Visibility::user || account.ids)
    key = user_folder(user);
  if (resource.visibility == LocalResource::Visibility::application) {
    key = files_beside(application_folder(user, application));
  }
  return key / NodeFolders::kPublicCache /
         fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + kCacheKeyBytes, ""));
}

void ResourceCache::recover(bool machine_restarted) {
  std::vector<Path> discarded;
  for (const Path& root : folders_.work_roots()) {
    std::vector<Path> owners = user_folders_in(root);
    owners.emplace_back();
    for (const auto& [application, folder] : application_folders_in(root)) {
      owners.push_back(files_beside(folder));
    }
    for (const Path& owner : owners) {
      recover_from(root, owner / NodeFolders::kPublicCache, !machine_restarted, discarded);
    }
  }
  remove_later_(std::move(discarded));
}

void ResourceCache::recover_from(const Path& root, const Path& cache, bool is_intact,
                                 std::vector<Path>& discarded) {
  for (const std::string& name : names_in(root / cache)) {
    const Path folder = root / cache / name;
    const size_t mark = name.find('_');
    const auto size =
        mark == 2 * kCacheKeyBytes ? parse_integer(name.substr(mark + 1)) : std::nullopt;
    const CacheKey key = cache / name.substr(0, mark);
    std::error_code unreadable;
    const auto used_at = std::filesystem::last_write_time(folder, unreadable);
    if (is_intact && size && !unreadable && !entries_.contains(key)) {
      entries_[key] = {root, folder, *size, used_at};
      size_bytes_ += *size;
    } else {
      set_aside(folder, root, discarded);
    }
  }
}

void ResourceCache::release(const CacheKey& key) {
  if (--holders_.at(key) > 0) return;
  holders_.erase(key);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  entry.used_at = std::filesystem::file_time_type::clock::now();
  std::error_code ignored;
  std::filesystem::last_write_time(entry.folder, entry.used_at, ignored);
}

std::optional<ResourceCache::Path> ResourceCache::find(const CacheKey& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return std::nullopt;
  std::error_code error;
  const bool empty = std::filesystem::is_empty(found->second.folder, error);
  if (!empty && error != std::errc::no_such_file_or_directory) return found->second.folder;
  forget(key);  // Something else has cleaned the disk.
  return std::nullopt;
}

void ResourceCache::add(const CacheKey& key, const Path& root, const Path& result,
                        int64_t size_bytes) {
  const Path folder = (root / key).concat(fmt::format("_{}", size_bytes));
  make_traversable_folders(root, key.parent_path());
  std::vector<Path> abandoned;
  set_aside(folder, root, abandoned);
  remove_later_(std::move(abandoned));
  std::filesystem::rename(result, folder);
  entries_[key] = {root, folder, size_bytes, std::filesystem::file_time_type::clock::now()};
  size_bytes_ += size_bytes;
}

void ResourceCache::forget_below(const Path& folder) {
  const Path cache = folder / NodeFolders::kPublicCache;
  for (auto next = entries_.lower_bound(cache);
       next != entries_.end() && next->first.parent_path() == cache;) {
    forget((next++)->first);
  }
}

void ResourceCache::abandon(const Path& root) {
  for (auto next = entries_.begin(); next != entries_.end();) {
    if (const auto entry = next++; entry->second.root == root) forget(entry->first);
  }
}

void ResourceCache::forget(const CacheKey& key) {
  size_bytes_ -= entries_.extract(key).mapped().size_bytes;
}

void ResourceCache::trim() {
  if (size_bytes_ <= target_bytes_) return;
  std::vector<decltype(entries_)::const_pointer> idle;
  for (const auto& entry : entries_) {
    if (!holders_.contains(entry.first)) idle.push_back(&entry);
  }
  std::ranges::sort(idle, {}, [](const auto* entry) { return entry->second.used_at; });
  std::vector<Path> discarded;
  for (size_t next = 0; next < idle.size() && size_bytes_ > target_bytes_; ++next) {
    set_aside(idle[next]->second.folder, idle[next]->second.root, discarded);
    forget(idle[next]->first);
  }
  remove_later_(std::move(discarded));
}

}  // namespace heddle
