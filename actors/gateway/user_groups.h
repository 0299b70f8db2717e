#pragma once

#include <kj/async.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "policies/admission.h"

namespace heddle {

class Properties;

// Users' groups, as this machine's name service has them. That can take seconds when it is LDAP,
// so it is asked on a thread of its own, and the answers are kept for a while.
class UserGroups {
 public:
  // Throws InputError.
  explicit UserGroups(const Properties& site);

  // From any I/O thread. A user with no account has no groups.
  kj::Promise<User> find(const std::string& name);
  // Drops the kept answers.
  void forget();
  size_t answers_kept();

 private:
  using Clock = std::chrono::steady_clock;

  struct Cached {
    std::vector<std::string> groups;
    Clock::time_point expires;
  };
  struct Lookup {
    std::string name;
    kj::Own<kj::CrossThreadPromiseFulfiller<User>> answer;
  };

  std::optional<User> known(const std::string& name) const;
  void make_room();
  void look_up_until(const std::stop_token& stop);

  const Duration keep_found_;
  const Duration keep_unknown_;
  std::mutex mutex_;
  std::condition_variable_any wanted_;
  std::map<std::string, Cached> cache_;
  Clock::time_point next_sweep_;
  std::deque<Lookup> lookups_;
  std::jthread thread_;
};

}  // namespace heddle
