#include "actors/agent/isolation/accounts.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "actors/agent/isolation/executor_file.h"
#include "actors/agent/isolation/folder_tree.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr size_t kAccountEntryBytes = size_t{64} << 10;

// An account, or why there is none that may run containers.
struct Candidate {
  std::optional<Account> account;
  std::string obstacle;
  std::string remedy;
};

std::vector<gid_t> groups_of(const passwd& entry) {
  int count = 32;
  std::vector<gid_t> groups(count);
  while (getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count) < 0) groups.resize(count);
  groups.resize(std::min(count, NGROUPS_MAX));
  return groups;
}

Candidate look_up_account(const AccountSettings& settings, const std::string& name) {
  std::vector<char> strings(kAccountEntryBytes);
  passwd entry{};
  passwd* found = nullptr;
  const int error = getpwnam_r(name.c_str(), &entry, strings.data(), strings.size(), &found);
  // A directory service that is down must not send a user's containers to another account.
  if (error != 0 && error != ENOENT) {
    throw std::system_error(error, std::generic_category(), "cannot look up " + in_quotes(name));
  }
  const auto refuse = [&](const std::string& obstacle, std::string remedy) {
    return Candidate{{}, fmt::format("{} {}", in_quotes(name), obstacle), std::move(remedy)};
  };
  // Compare the names, since a directory service may ignore case, and a NUL would cut the name
  // short.
  if (found == nullptr || name != entry.pw_name) {
    return refuse("has no account on this node", "create it there");
  }
  if (entry.pw_uid == 0) {
    return refuse("has uid 0, and no container runs as root", "use an ordinary account");
  }
  if (std::ranges::count(settings.banned, name) > 0) {
    return refuse("is a banned account", fmt::format("use an ordinary one, or set {} in {}",
                                                     keys::kBannedUsers, kExecutorFile));
  }
  if (entry.pw_uid < settings.least_uid && std::ranges::count(settings.allowed_system, name) == 0) {
    return refuse(fmt::format("is a system account (its uid {} is below {}, {})", entry.pw_uid,
                              keys::kMinimumUid, settings.least_uid),
                  fmt::format("use an ordinary one, or add it to {} in {}",
                              keys::kAllowedSystemUsers, kExecutorFile));
  }
  return {Account{name, UserIds{entry.pw_uid, entry.pw_gid, groups_of(entry)}}};
}

// Raw system calls, since libc's wrappers would change every thread's ids. The real and saved ids
// stay root's, so the user cannot signal or trace the agent.
bool set_thread_groups(const UserIds& ids) {
  return syscall(SYS_setgroups, ids.groups.size(), ids.groups.data()) == 0 &&
         syscall(SYS_setresgid, -1, ids.group, -1) == 0;
}

bool set_thread_user(uid_t user) { return syscall(SYS_setresuid, -1, user, -1) == 0; }

void make_folder(const Account& account, const std::filesystem::path& folder,
                 std::optional<gid_t> readers) {
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) throw_errno("cannot create", folder);
  if (!account.ids) return;
  const kj::AutoCloseFd made = open_subfolder(AT_FDCWD, folder);
  const mode_t mode = readers ? S_ISGID | S_IRWXU | S_IRGRP | S_IXGRP : S_IRWXU;
  if (made.get() < 0 ||
      fchown(made.get(), account.ids->user, readers.value_or(account.ids->group)) != 0 ||
      fchmod(made.get(), mode) != 0) {
    throw_errno(fmt::format("cannot give {} the folder", account.name), folder);
  }
}

}  // namespace

Account choose_account(const AccountSettings& settings, const std::string& submitter) {
  using Mode = AccountSettings::Mode;
  if (settings.mode == Mode::own) return {};
  std::string note;
  if (settings.mode != Mode::local_user) {
    const Candidate own = look_up_account(settings, submitter);
    if (own.account) return *own.account;
    if (settings.mode == Mode::submitter) {
      throw std::runtime_error(fmt::format("its user {}; {}", own.obstacle, own.remedy));
    }
    note =
        fmt::format("Its account was {}, because its user {}.", settings.local_user, own.obstacle);
  }
  Candidate local = look_up_account(settings, settings.local_user);
  if (!local.account) {
    throw std::runtime_error(fmt::format("the local user {}; {}, or set {}", local.obstacle,
                                         local.remedy, keys::kLocalUser));
  }
  local.account->note = std::move(note);
  return *local.account;
}

void keep_apart(Account& account, const BridgeAccount& bridge, bool runs_services) {
  if (!account.ids) return;
  if (account.ids->user == bridge.user || (runs_services && account.ids->group == bridge.group)) {
    throw std::runtime_error(fmt::format(
        "its account {} has the uid or the group of the bridge's, {}; name another in {}",
        in_quotes(account.name), in_quotes(bridge.name), keys::kBridgeAccounts));
  }
  if (!runs_services) return;
  std::erase(account.ids->groups, bridge.group);
  account.readers = bridge.group;
}

std::string describe_accounts(const AccountSettings& settings) {
  switch (settings.mode) {
    case AccountSettings::Mode::submitter:
      return "Containers run under their submitters' accounts, and never as root.";
    case AccountSettings::Mode::submitter_or_local_user:
      return fmt::format(
          "Containers run under their submitters' accounts, or as {} if that is root, a system "
          "account or unknown here.",
          settings.local_user);
    case AccountSettings::Mode::local_user:
      return fmt::format("Containers run as {}, whoever submits them.", settings.local_user);
    case AccountSettings::Mode::own:
      break;
  }
  const passwd* const own = getpwuid(geteuid());
  return fmt::format("Containers run under the agent's own account, {}, whoever submits them.",
                     own != nullptr ? own->pw_name : fmt::format("uid {}", geteuid()));
}

ActingAs::ActingAs(const Account& account) {
  if (!account.ids) return;
  UserIds before{geteuid(), getegid(), std::vector<gid_t>(std::max(0, getgroups(0, nullptr)))};
  before.groups.resize(
      std::max(0, getgroups(static_cast<int>(before.groups.size()), before.groups.data())));
  if (!set_thread_groups(*account.ids) || !set_thread_user(account.ids->user)) {
    const int cause = errno;
    set_thread_groups(before);
    throw std::system_error(cause, std::generic_category(), "cannot act as " + account.name);
  }
  before_ = std::move(before);
}

void ActingAs::restore() const {
  // Abort on failure, or the thread would go on to handle other users' files with this user's
  // rights.
  if (before_ && !(set_thread_user(before_->user) && set_thread_groups(*before_))) std::abort();
}

void make_traversable_folders(const std::filesystem::path& root,
                              const std::filesystem::path& below) {
  std::filesystem::path folder = root;
  for (const auto& part : below) {
    folder /= part;
    // The chmod overrides the umask, and any other mode that an earlier release gave the folder.
    if ((mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
        chmod(folder.c_str(), kTraversableMode) != 0) {
      throw_errno("cannot create", folder);
    }
  }
}

void make_folder_for(const Account& account, const std::filesystem::path& folder) {
  make_folder(account, folder, std::nullopt);
}

void make_application_folder(const Account& account, const std::filesystem::path& folder) {
  make_folder(account, folder, account.readers);
}

}  // namespace heddle
