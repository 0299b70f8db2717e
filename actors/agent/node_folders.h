#pragma once

#include <set>

#include "actors/agent/container_record.h"
#include "actors/agent/files/folder_tree.h"
#include "actors/agent/isolation/accounts.h"

namespace heddle {

// The roots whose disks were good at the last check.
struct UsableFolders {
  std::vector<std::filesystem::path> work;
  std::vector<std::filesystem::path> logs;
};

// Under which account and in which folders a container runs. It is settled as its launch begins.
struct Berth {
  Account account;
  std::vector<std::filesystem::path> work_roots;  // Those that it may use.
  std::filesystem::path work_root;                // The one that it starts in.
  std::filesystem::path scratch;
  std::filesystem::path shipped_files;
  std::filesystem::path logs;
};

// Where an agent keeps things. It never changes once made, so any thread may use it.
class NodeFolders {
 public:
  using Path = std::filesystem::path;

  // Creates the roots, of which some may be on bad disks. Throws InputError.
  explicit NodeFolders(const MachineSettings& settings);

  // What each work root holds for Hadoop's containers, under a NodeManager's names.
  static constexpr const char* kPublicCache = "filecache";
  static constexpr const char* kUsers = "usercache";
  static constexpr const char* kPrivate = "nmPrivate";

  static Path state_in(const Path& recovery_folder) { return recovery_folder / "heddle-agent"; }
  static Path runs_in(const Path& recovery_folder) { return state_in(recovery_folder) / "runs"; }

  const Path& state() const { return state_; }
  const Path& runs() const { return runs_; }
  const std::vector<Path>& work_roots() const { return work_roots_; }
  const std::vector<Path>& log_roots() const { return log_roots_; }
  Path run(const ContainerRecord& record) const { return runs_ / record.name(); }

  // Throws InputError, naming `key`, for one that is not safe, and else std::system_error.
  void make_root(const Path& root, std::string_view key) const;
  // A sentence for each folder that would keep other accounts' containers from theirs.
  std::vector<std::string> closed_passages() const;

  // Neither list may be empty.
  static Berth berth(const ContainerRecord& record, Account account, const UsableFolders& usable);
  // The folder is the container's only if it writes there by itself. Throws std::system_error.
  static void make_logs(const Berth& berth, bool writes_own_logs);
  // Empty if it has none.
  Path find_logs(const ContainerRecord& record) const;

  // Frees the names of the container's working folders at once. The result is still to be removed.
  std::vector<Path> discard_work(const ContainerRecord& record) const;
  // The same, for all that belongs to none of these containers.
  std::vector<Path> discard_work_except(const std::vector<ContainerRecord>& live) const;
  // For what containers have had their hands on.
  void remove(const Path& path) const;

  // The application's folder in each log root that has one.
  std::vector<kj::AutoCloseFd> open_logs(ApplicationId application) const;
  // Starts the retention period, unless it has begun.
  void close_logs(ApplicationId application) const;
  // The period starts no earlier than `span` from now.
  void prolong_logs(ApplicationId application, Duration span) const;
  // Of the applications that run nothing here, removes the logs that were closed before `limit`,
  // and returns those whose logs are still open.
  std::set<ApplicationId> sweep_logs(Time limit, const std::set<ApplicationId>& running) const;

 private:
  std::vector<Path> make_roots(const std::vector<Path>& folders, std::string_view key) const;
  void require_safe_ancestors(const Path& folder, std::string_view key) const;

  const AccountSettings accounts_;
  Path state_;
  Path runs_;
  std::vector<Path> work_roots_;
  std::vector<Path> log_roots_;
};

// Frees the name at once, by moving what it names into `root`, a work root. That is added to
// `discarded`; if it is never removed, the next agent does so.
void set_aside(const std::filesystem::path& path, const std::filesystem::path& root,
               std::vector<std::filesystem::path>& discarded);

}  // namespace heddle
