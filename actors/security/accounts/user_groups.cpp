#include "actors/security/accounts/user_groups.h"

#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/name_service.h"
#include "policies/config/files/properties.h"
#include "policies/config/keys/access_keys.h"

namespace heddle {
namespace {

constexpr size_t kMaxCachedUsers = 100'000;
constexpr int kSweepsPerLife = 10;  // Sweeps of expired entries in the longest time to live.

}  // namespace

UserGroups::UserGroups(const Properties& site)
    : keep_found_(site.get(keys::kGroupsCacheTime)),
      keep_unknown_(site.get(keys::kNoGroupsCacheTime)) {
  const SignalsBlocked blocked;
  thread_ = std::jthread([this](const std::stop_token& stop) { look_up_until(stop); });
}

kj::Promise<User> UserGroups::find(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (auto user = known(name)) return std::move(*user);
  return look_up(name);
}

kj::Promise<std::string> UserGroups::name_of(uid_t account) {
  const std::lock_guard lock(mutex_);
  if (auto user = known(account)) return std::move(user->name);
  return look_up(account).then([](User user) { return std::move(user.name); });
}

kj::Promise<User> UserGroups::look_up(Key key) {
  // While the name service hangs, callers give up, and their lookups must not pile up.
  while (!lookups_.empty() && !lookups_.front().answer->isWaiting()) lookups_.pop_front();
  auto answer = kj::newPromiseAndCrossThreadFulfiller<User>();
  lookups_.push_back({std::move(key), kj::mv(answer.fulfiller)});
  wanted_.notify_one();
  return kj::mv(answer.promise);
}

void UserGroups::forget() {
  const std::lock_guard lock(mutex_);
  cache_.clear();
}

std::optional<User> UserGroups::known(const Key& key) const {
  const auto cached = cache_.find(key);
  if (cached == cache_.end() || cached->second.expires <= Clock::now()) return std::nullopt;
  return cached->second.user;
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
    std::optional<User> user = known(lookup.key);
    if (!user) {
      lock.unlock();
      const uid_t* const account = std::get_if<uid_t>(&lookup.key);
      const std::string name =
          account != nullptr ? system_account_name(*account) : std::get<std::string>(lookup.key);
      user = {name, system_groups(name)};
      lock.lock();
      make_room();
      cache_[lookup.key] = {*user,
                            Clock::now() + (user->groups.empty() ? keep_unknown_ : keep_found_)};
    }
    lookup.answer->fulfill(std::move(*user));
  }
}

}  // namespace heddle
