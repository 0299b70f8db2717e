#pragma once

#include <kj/async.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <variant>

#include "policies/model/access_rules.h"
#include "policies/model/time.h"

namespace heddle {

class Properties;

// Users' groups and accounts' names, as this machine's name service has them. That can take seconds
// when it is LDAP, so it is asked on a thread of its own, and the answers are kept for a while.
class UserGroups {
 public:
  // Throws InputError.
  explicit UserGroups(const Properties& site);

  // From any I/O thread. A user with no account has no groups.
  kj::Promise<User> find(const std::string& name);
  kj::Promise<std::string> name_of(uid_t account);
  // Empties the cache.
  void forget();
  size_t answers_kept();

 private:
  using Clock = std::chrono::steady_clock;
  using Key = std::variant<std::string, uid_t>;

  struct Cached {
    User user;
    Clock::time_point expires;
  };
  struct Lookup {
    Key key;
    kj::Own<kj::CrossThreadPromiseFulfiller<User>> answer;
  };

  // The caller of these two must hold `mutex_`.
  std::optional<User> known(const Key& key) const;
  kj::Promise<User> look_up(Key key);
  void make_room();
  void look_up_until(const std::stop_token& stop);

  const Duration keep_found_;
  const Duration keep_unknown_;
  std::mutex mutex_;
  std::condition_variable_any wanted_;
  std::map<Key, Cached> cache_;
  Clock::time_point next_sweep_;
  std::deque<Lookup> lookups_;
  std::jthread thread_;
};

}  // namespace heddle
