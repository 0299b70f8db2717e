#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policies/lifecycle/application_lifecycle.h"
#include "policies/model/fraction.h"
#include "policies/model/ids.h"
#include "policies/model/time.h"

namespace heddle {

enum class AttemptState {
  scheduled,  // Its master waits for a container.
  allocated,
  launched,   // The node has confirmed the launch. An unmanaged master's attempt begins here.
  running,    // Its master has registered.
  finishing,  // Its master has unregistered, and has yet to exit.
  finished,
  failed,
  killed,
};

struct Attempt {
  uint32_t number = 1;
  AttemptState state = AttemptState::scheduled;
  Time started{};
  Time finished{};
  bool counts_as_failure = false;
  std::string diagnostics;
  ContainerId master;  // 0 if it has no container.
  std::string node;
  std::string node_http_address;
  // As its master gave them.
  std::string host;
  int32_t rpc_port = -1;
  std::string tracking_url;
};

struct AttemptRules {
  uint32_t max_attempts = 1;
  Duration failure_validity{};  // Older failures do not count toward the limit. 0: all do.
  bool keeps_containers = false;
  bool unmanaged = false;
  Duration master_expiry{};
  size_t most_diagnostics_characters = 0;
};

// The state machine of an application's attempts, which also drives the application's own.
//
//   scheduled -> allocated -> launched -> running -> finishing -> finished
//       \------------\-----------\----------\------> killed | failed -> the next attempt, scheduled
class Attempts {
 public:
  // A failure validity interval allows any number of attempts. Of those before the last 100, only
  // the number, the end, the master's container and counts_as_failure are kept.
  static constexpr size_t kKeptInDetail = 100;

  // What an event did to the attempt that was current.
  enum class Outcome { continues, ended, replaced };

  // `all` is in order of number, and not empty. A master's silence is measured from `now`.
  Attempts(ApplicationId id, ApplicationLifecycle& application, const AttemptRules& rules,
           std::vector<Attempt> all, Time now);

  const AttemptRules& rules() const { return rules_; }
  const std::vector<Attempt>& all() const { return all_; }
  const Attempt& current() const { return all_.back(); }
  bool ended() const { return current().state >= AttemptState::finished; }
  // Whether the current attempt may have a master running, which may therefore call.
  bool has_master() const { return current().state >= AttemptState::allocated && !ended(); }
  // Rises with each change of an attempt.
  uint64_t revision() const { return revision_; }

  // False if no master waits for a container.
  bool master_allocated(ContainerId container, std::string_view node,
                        std::string_view node_http_address, Time now);
  void master_launched(Time now);
  void master_called(Time now) { last_heard_ = now; }
  void master_registered(std::string_view host, int32_t rpc_port, std::string_view tracking_url);
  void set_tracking_url(std::string_view url);
  void master_unregistered(FinalStatus final_status, std::string_view diagnostics,
                           std::string_view tracking_url, Time now);
  Outcome master_exited(ContainerId container, int32_t exit_status, std::string_view diagnostics,
                        Time now);
  // At a user's or an administrator's request.
  Outcome fail(std::string_view why, Time now) { return fail(why, true, now); }
  // Ends the attempt if the application has been killed, or if expiry() has come.
  Outcome advance(Time now);
  std::optional<Time> expiry() const;
  // When earlier attempts' containers must go, if the master still waits for room. Only a master
  // releases them, and they may be what keeps it from starting.
  std::optional<Time> expiry_of_kept_containers() const;

  // As in YARN, only an unmanaged master that keeps its containers may, and it then inherits them.
  bool may_register_again() const { return rules_.unmanaged && rules_.keeps_containers; }
  // Whether the current master has, or inherits, the containers that were granted to this attempt.
  bool owns_containers_of(uint32_t attempt) const {
    return attempt == current().number || rules_.keeps_containers;
  }
  // The nodes where masters have failed, the latest first.
  std::vector<std::string> nodes_to_avoid() const;
  // Each attempt's master container, 0 where it had none.
  std::vector<uint64_t> masters() const;

 private:
  Attempt& edit();
  Outcome end(AttemptState state, std::string diagnostics, Time now);
  Outcome fail(std::string_view why, bool counts, Time now);
  void begin_next(Time now);

  ApplicationId id_;
  ApplicationLifecycle& application_;
  AttemptRules rules_;
  std::vector<Attempt> all_;
  Time last_heard_;
  uint64_t revision_ = 0;
};

// Which attempt a container belongs to, given Attempts::masters(). Ids only grow, and an attempt's
// first container is its master.
uint32_t attempt_of(ContainerId id, std::span<const uint64_t> masters);

// Whether a master has ever registered. Until then the application has no container but its
// master's.
constexpr bool may_have_asked_for_containers(uint32_t attempt, AttemptState state) {
  return attempt > 1 || state >= AttemptState::running;
}

// A master stops avoiding nodes once they reach `most` of all that could run it.
constexpr bool avoids_too_many_nodes(int64_t avoided, int64_t nodes, std::optional<Fraction> most) {
  return most && avoided * Fraction::kOne >= most->billionths * nodes;
}

}  // namespace heddle
