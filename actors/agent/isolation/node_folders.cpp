#include "actors/agent/isolation/node_folders.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "actors/net/sockets/name_service.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

// FNV-1a. It names folders on disk, so it must not change between releases as std::hash may.
uint32_t stable_hash(std::string_view text) {
  uint32_t hash = 2166136261U;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 16777619U;
  return hash;
}

// Short, since programs make sockets under TMPDIR, and a socket's path may have only 107 bytes.
std::string work_name(const ContainerRecord& record) {
  return fmt::format("{}-{}", record.id.epoch(), record.id.sequence());
}

std::string shipped_name(const ContainerRecord& record) { return work_name(record) + "-files"; }

std::filesystem::path logs_below(const std::filesystem::path& root, const ContainerRecord& record) {
  return root / to_string(record.application) / record.name();
}

// The folders above it that exist, along the path as it is written and as its links resolve.
std::map<std::filesystem::path, struct stat> ancestors_of(const std::filesystem::path& folder) {
  std::map<std::filesystem::path, struct stat> found;
  std::filesystem::path written;
  for (const auto& part : folder.parent_path()) {
    std::error_code missing;
    for (auto real = std::filesystem::canonical(written /= part, missing);
         !missing && !found.contains(real); real = real.parent_path()) {
      stat(real.c_str(), &found[real]);
    }
  }
  return found;
}

bool may_run_containers(const AccountSettings& accounts, uid_t uid) {
  if (uid == 0 || uid >= accounts.least_uid) return uid != 0;
  return std::ranges::count(accounts.allowed_system, system_account_name(uid)) > 0;
}

}  // namespace

void set_aside(const std::filesystem::path& path, const std::filesystem::path& root,
               std::vector<std::filesystem::path>& discarded) {
  struct stat status{};
  if (rmdir(path.c_str()) == 0 || lstat(path.c_str(), &status) != 0) return;
  const auto aside = root / fmt::format("discarded-{}", status.st_ino);
  struct stat parent{};
  if (lstat(path.parent_path().c_str(), &parent) != 0) return;
  if (parent.st_uid == geteuid()) {
    return discarded.push_back(rename(path.c_str(), aside.c_str()) == 0 ? aside : path);
  }
  // A user may have moved someone else's folder here. Keep it inside a folder that this user owns,
  // so that removal still spares it; see ForeignFolders.
  if (mkdir(aside.c_str(), S_IRWXU) != 0) return;
  rename(path.c_str(), (aside / "folder").c_str());
  if (chown(aside.c_str(), parent.st_uid, parent.st_gid) == 0) discarded.push_back(aside);
}

NodeFolders::NodeFolders(const MachineSettings& settings)
    : accounts_(settings.accounts),
      state_(state_in(settings.recovery_folder)),
      runs_(runs_in(settings.recovery_folder)) {
  try {
    require_safe_ancestors(state_, keys::kRecoveryFolder);
    make_own_folder(state_, S_IRWXU, keys::kRecoveryFolder);
    make_own_folder(runs_, S_IRWXU, keys::kRecoveryFolder);
  } catch (const std::system_error& error) {
    throw unusable_folder(state_, error.code().message(), keys::kRecoveryFolder);
  }
  work_roots_ = make_roots(settings.local_folders, keys::kLocalFolders);
  log_roots_ = make_roots(settings.log_folders, keys::kLogFolders);
}

std::vector<NodeFolders::Path> NodeFolders::make_roots(const std::vector<Path>& folders,
                                                       std::string_view key) const {
  // Only one agent at a time can hold a state folder, so a name made from its path is this agent's
  // own.
  const std::string own =
      fmt::format("heddle-{:08x}", stable_hash(std::filesystem::canonical(state_).string()));
  std::vector<Path> roots;
  size_t failures = 0;
  for (const Path& folder : folders) {
    try {
      make_root(roots.emplace_back(folder / own), key);
    } catch (const std::system_error& error) {
      if (++failures == folders.size()) {
        throw unusable_folder(roots.back(), error.code().message(), key);
      }
    }
  }
  return roots;
}

void NodeFolders::make_root(const Path& root, std::string_view key) const {
  require_safe_ancestors(root, key);
  make_own_folder(root, accounts_.switches() ? kTraversableMode : S_IRWXU, key);
}

// Whoever can rename a folder above one of the agent's can put a link in its place.
void NodeFolders::require_safe_ancestors(const Path& folder, std::string_view key) const {
  if (!accounts_.switches()) return;
  for (const auto& [above, status] : ancestors_of(folder)) {
    const bool is_users = may_run_containers(accounts_, status.st_uid);
    if (!is_users && (status.st_mode & (S_IWOTH | S_ISVTX)) != S_IWOTH) continue;
    throw InputError(fmt::format(
        "cannot use the folder {}: {} {}, so a container could lead the agent astray; let only "
        "root change it, or set {} to another folder",
        folder.string(), above.string(),
        is_users ? fmt::format("belongs to uid {}", status.st_uid) : "is open to all", key));
  }
}

std::vector<std::string> NodeFolders::unreachable_root_warnings() const {
  if (!accounts_.switches()) return {};
  std::set<std::string> sentences;
  for (const auto* roots : {&work_roots_, &log_roots_}) {
    for (const Path& root : *roots) {
      for (const auto& [above, status] : ancestors_of(root)) {
        if ((status.st_mode & S_IXOTH) != 0) continue;
        sentences.insert(
            fmt::format("Containers cannot reach their folders below {}. Open it with chmod o+x.",
                        above.string()));
      }
    }
  }
  return {sentences.begin(), sentences.end()};
}

Sandbox NodeFolders::sandbox(const ContainerRecord& record, Account account,
                             const UsableFolders& usable) {
  const Path& root = usable.work[record.id.value % usable.work.size()];
  return {.account = std::move(account),
          .work_roots = usable.work,
          .work_root = root,
          .scratch = root / work_name(record),
          .shipped_files = root / shipped_name(record),
          .logs = logs_below(usable.logs[record.id.value % usable.logs.size()], record)};
}

void NodeFolders::make_logs(const Sandbox& sandbox, bool writes_own_logs) {
  const Path application = sandbox.logs.parent_path();
  for (int attempt = 1;; ++attempt) {
    try {
      make_traversable_folders(application.parent_path(), application.filename());
      return make_folder_for(writes_own_logs ? sandbox.account : Account(), sandbox.logs);
    } catch (const std::system_error& error) {
      // The log sweeper may remove an ended application's folder between the steps.
      if (error.code().value() != ENOENT || attempt == 4) throw;
    }
  }
}

NodeFolders::Path NodeFolders::find_logs(const ContainerRecord& record) const {
  // While all disks are good, the first one tried is the one that sandbox() chose.
  for (size_t i = 0; i < log_roots_.size(); ++i) {
    const Path& root = log_roots_[(record.id.value + i) % log_roots_.size()];
    if (access(logs_below(root, record).c_str(), F_OK) == 0) return logs_below(root, record);
  }
  return {};
}

void NodeFolders::remove(const Path& path) const {
  remove_tree(path, accounts_.switches() ? ForeignFolders::spare : ForeignFolders::remove);
}

std::vector<NodeFolders::Path> NodeFolders::discard_work(const ContainerRecord& record,
                                                         const std::vector<Path>& roots) {
  std::vector<Path> discarded;
  for (const Path& root : roots) {
    set_aside(root / work_name(record), root, discarded);
    set_aside(root / shipped_name(record), root, discarded);
  }
  return discarded;
}

std::vector<NodeFolders::Path> NodeFolders::discard_work_except(
    const std::vector<ContainerRecord>& live) const {
  std::set<Path> kept{kPublicCache, kUsers, kPrivate, kServices};
  for (const ContainerRecord& record : live) {
    kept.insert({Path(work_name(record)), Path(shipped_name(record))});
  }
  std::vector<Path> discarded;
  for (const Path& root : work_roots_) {
    for (const std::string& name : names_in(root)) {
      if (!kept.contains(name)) set_aside(root / name, root, discarded);
    }
  }
  return discarded;
}

}  // namespace heddle
