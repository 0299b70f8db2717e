#pragma once

#include <map>
#include <set>

#include "actors/agent/isolation/accounts.h"
#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/localization/hadoop_folders.h"
#include "actors/agent/localization/local_resource.h"
#include "actors/agent/machine_metrics.h"
#include "policies/model/ids.h"

namespace heddle {

// A resource's path below a work root: the cache folder of those who may share it, and then a
// digest of all that decides its content.
using CacheKey = std::filesystem::path;
CacheKey cache_key(const LocalResource& resource, std::string_view user, const Account& account,
                   ApplicationId application);

// The resources that are on this node's disks. An entry is a folder named KEY_BYTES, which appears
// and disappears by one rename, so a later agent can rebuild the cache from the folders alone.
class ResourceCache {
 public:
  using Path = std::filesystem::path;

  ResourceCache(const NodeFolders& folders, int64_t target_bytes, MachineMetrics& metrics,
                RemoveLater remove_later)
      : folders_(folders),
        target_bytes_(target_bytes),
        remove_later_(std::move(remove_later)),
        size_bytes_(metrics.cache_bytes) {}

  // Rebuilds the cache from disk. Entries are never synced, so after a reboot all are discarded.
  void recover(bool machine_restarted);

  // Pins the entry until release(), so that trim() spares it. It need not be in the cache yet.
  void hold(const CacheKey& key) { ++holders_[key]; }
  void release(const CacheKey& key);

  // The entry's folder, which holds the resource under its source's name.
  std::optional<Path> find(const CacheKey& key);
  // Moves `result`, a folder below `root`, into the cache. Throws std::system_error.
  void add(const CacheKey& key, const Path& root, const Path& result, int64_t size_bytes);
  // Forgets the entries in a folder, relative to the roots, that the caller is removing.
  void forget_below(const Path& folder);
  // Forgets the entries on a disk that has failed, so that they are fetched again.
  void abandon(const Path& root);
  // Removes entries that nobody holds, the longest unused first, down to the target size.
  void trim();

 private:
  struct Entry {
    Path root;
    Path folder;
    int64_t size_bytes = 0;
    std::filesystem::file_time_type used_at;
  };

  void recover_from(const Path& root, const Path& cache, bool is_intact,
                    std::vector<Path>& discarded);
  void forget(const CacheKey& key);

  const NodeFolders& folders_;
  const int64_t target_bytes_;
  const RemoveLater remove_later_;
  std::map<CacheKey, Entry> entries_;
  std::map<CacheKey, int> holders_;
  MachineMetrics::Count& size_bytes_;
};

}  // namespace heddle
