#pragma once

#include <set>

#include "actors/agent/container_record.h"
#include "actors/agent/isolation/accounts.h"
#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/machine_settings.h"

namespace heddle {

// The roots whose disks were good at the last check.
struct UsableFolders {
  std::vector<std::filesystem::path> work;
  std::vector<std::filesystem::path> logs;
};

// The account under which a container runs, and its folders. Chosen as its launch begins.
struct Sandbox {
  Account account;
  std::vector<std::filesystem::path> work_roots;  // Those that it may use.
  std::filesystem::path work_root;                // The one that it starts in.
  std::filesystem::path scratch;
  std::filesystem::path shipped_files;
  std::filesystem::path logs;
  std::vector<std::string> gpus;  // As CUDA names them.
};

// Where an agent keeps its files. The object is immutable, so any thread may use it.
class NodeFolders {
 public:
  using Path = std::filesystem::path;

  // Creates the roots, of which some may be on bad disks. Throws InputError.
  explicit NodeFolders(const MachineSettings& settings);

  // What each work root holds for Hadoop's containers, under a NodeManager's names.
  static constexpr const char* kPublicCache = "filecache";
  static constexpr const char* kUsers = "usercache";
  static constexpr const char* kPrivate = "nmPrivate";
  // The auxiliary services' folder in a work root, and their run folder.
  static constexpr const char* kServices = "services";

  static Path state_in(const Path& recovery_folder) { return recovery_folder / "heddle-agent"; }
  static Path runs_in(const Path& recovery_folder) { return state_in(recovery_folder) / "runs"; }

  const Path& state() const { return state_; }
  const Path& runs() const { return runs_; }
  const std::vector<Path>& work_roots() const { return work_roots_; }
  const std::vector<Path>& log_roots() const { return log_roots_; }
  Path run(const ContainerRecord& record) const { return runs_ / record.name(); }

  // Throws InputError, naming `key`, for a root that is not safe, and std::system_error if it
  // cannot be made.
  void make_root(const Path& root, std::string_view key) const;
  // A warning for each ancestor of a root that other accounts cannot pass through, so that their
  // containers could not reach their folders.
  std::vector<std::string> unreachable_root_warnings() const;

  // Neither of the lists in `usable` may be empty.
  static Sandbox sandbox(const ContainerRecord& record, Account account,
                         const UsableFolders& usable);
  // The log folder belongs to the container's account if it writes its own logs, and otherwise to
  // the agent's. Throws std::system_error.
  static void make_logs(const Sandbox& sandbox, bool writes_own_logs);
  // Empty if it has none.
  Path find_logs(const ContainerRecord& record) const;

  // Renames the container's working folders in `roots` out of the way, which is quick, and returns
  // the new paths for the caller to remove.
  static std::vector<Path> discard_work(const ContainerRecord& record,
                                        const std::vector<Path>& roots);
  // The same, for all that belongs to none of these containers.
  std::vector<Path> discard_work_except(const std::vector<ContainerRecord>& live) const;
  // Removes a tree that containers could write to; see ForeignFolders.
  void remove(const Path& path) const;

 private:
  std::vector<Path> make_roots(const std::vector<Path>& folders, std::string_view key) const;
  void require_safe_ancestors(const Path& folder, std::string_view key) const;

  const AccountSettings accounts_;
  Path state_;
  Path runs_;
  std::vector<Path> work_roots_;
  std::vector<Path> log_roots_;
};

// Frees the name at once, by moving the file or folder into `root`, a work root. Adds its new path
// to `discarded` for the caller to remove; if that never happens, the next agent removes it.
void set_aside(const std::filesystem::path& path, const std::filesystem::path& root,
               std::vector<std::filesystem::path>& discarded);

}  // namespace heddle
