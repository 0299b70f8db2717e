#include "actors/gateway/user_groups.h"

#include <grp.h>
#include <pwd.h>

#include "actors/runtime/link/io_threads.h"
#include "policies/config/properties.h"

namespace heddle {
namespace {

constexpr size_t kMaxCachedUsers = 100'000;
constexpr int kSweepsPerLife = 10;                   // Of the answers that are kept longest.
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

}  // namespace

UserGroups::UserGroups(const Properties& site)
    : keep_found_(site.duration("hadoop.security.groups.cache.secs", std::chrono::seconds(1))
                      .value_or(std::chrono::minutes(5))),
      keep_unknown_(
          site.duration("hadoop.security.groups.negative-cache.secs", std::chrono::seconds(1))
              .value_or(std::chrono::seconds(30))) {
  const SignalsBlocked blocked;
  thread_ = std::jthread([this](const std::stop_token& stop) { look_up_until(stop); });
}

kj::Promise<User> UserGroups::find(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (auto user = known(name)) return std::move(*user);
  // While the name service hangs, callers give up, and their lookups must not pile up.
  while (!lookups_.empty() && !lookups_.front().answer->isWaiting()) lookups_.pop_front();
  auto answer = kj::newPromiseAndCrossThreadFulfiller<User>();
  lookups_.push_back({name, kj::mv(answer.fulfiller)});
  wanted_.notify_one();
  return kj::mv(answer.promise);
}

void UserGroups::forget() {
  const std::lock_guard lock(mutex_);
  cache_.clear();
}

std::optional<User> UserGroups::known(const std::string& name) const {
  const auto cached = cache_.find(name);
  if (cached == cache_.end() || cached->second.expires <= Clock::now()) return std::nullopt;
  return User{name, cached->second.groups};
}

size_t UserGroups::answers_kept() {
  const std::lock_guard lock(mutex_);
  return cache_.size();
}

void UserGroups::make_room() {
  if (cache_.size() == kMaxCachedUsers) cache_.clear();
  const Clock::time_point now = Clock::now();
  if (now < next_sweep_) return;
  std::erase_if(cache_, [now](const auto& entry) { return entry.second.expires <= now; });
  next_sweep_ = now + std::max(keep_found_, keep_unknown_) / kSweepsPerLife;
}

void UserGroups::look_up_until(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wanted_.wait(lock, stop, [this] { return !lookups_.empty(); }) && !stop.stop_requested()) {
    Lookup lookup = std::move(lookups_.front());
    lookups_.pop_front();
    std::optional<User> user = known(lookup.name);
    if (!user) {
      lock.unlock();
      user = {lookup.name, system_groups(lookup.name)};
      lock.lock();
      make_room();
      cache_[lookup.name] = {user->groups,
                             Clock::now() + (user->groups.empty() ? keep_unknown_ : keep_found_)};
    }
    lookup.answer->fulfill(std::move(*user));
  }
}

}  // namespace heddle
