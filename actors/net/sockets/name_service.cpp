#include "actors/net/sockets/name_service.h"

#include <grp.h>
#include <pwd.h>

#include <cerrno>

namespace heddle {
namespace {

constexpr size_t kMaxEntryBytes = size_t{16} << 20;  // A group's entry lists all its members.

// Calls one of the get*_r functions with a buffer that is large enough.
template <class Key, class Entry, class Find>
bool find_entry(Find find, Key key, Entry& entry, std::vector<char>& buffer) {
  Entry* found = nullptr;
  while (find(key, &entry, buffer.data(), buffer.size(), &found) == ERANGE &&
         buffer.size() < kMaxEntryBytes) {
    buffer.resize(2 * buffer.size());
  }
  return found != nullptr;
}

}  // namespace

std::string system_account_name(uid_t id) {
  std::vector<char> buffer(4096);
  passwd account{};
  return find_entry(getpwuid_r, id, account, buffer) ? account.pw_name : std::to_string(id);
}

std::optional<uid_t> system_account_id(const std::string& name) {
  std::vector<char> buffer(4096);
  passwd account{};
  if (!find_entry(getpwnam_r, name.c_str(), account, buffer)) return std::nullopt;
  return account.pw_uid;
}

std::vector<std::string> system_groups(const std::string& user) {
  std::vector<char> buffer(4096);
  passwd account{};
  if (!find_entry(getpwnam_r, user.c_str(), account, buffer)) return {};

  int count = 64;
  std::vector<gid_t> ids(count);
  while (getgrouplist(user.c_str(), account.pw_gid, ids.data(), &count) < 0) ids.resize(count);
  ids.resize(count);  // The primary group is first.

  std::vector<std::string> names;
  for (const gid_t id : ids) {
    group entry{};
    if (find_entry(getgrgid_r, id, entry, buffer)) names.emplace_back(entry.gr_name);
  }
  return names;
}

}  // namespace heddle
