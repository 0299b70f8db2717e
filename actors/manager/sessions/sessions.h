#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/manager/cluster_settings.h"
#include "actors/manager/live_keys.h"
#include "actors/runtime/address.h"
#include "messages/internal/yarn.capnp.h"
#include "messages/message.h"
#include "policies/model/time.h"

namespace heddle {

// What tells one heartbeat or poll from another, apart from its response id.
struct CallDigest {
  uint64_t content = 0;
  // Of what changes all the time and is looked at only now and then: a node's usage, or the cluster
  // that a master's headroom depends on.
  uint64_t figures = 0;
};

// Lets the gateway answer a stock node's heartbeat, or a master's poll, without waking an actor. An
// actor that has nothing to say lends its session, with the answer to give. The gateway gives that
// answer until a call differs, or the actor takes the session back. Any thread may use this.
class Sessions {
 public:
  struct Loan {
    int32_t response_id = 0;  // The next call must have it.
    CallDigest digest;
    Time figures_due;  // From then on, a call with other figures goes to the actor.
    Time last_heard;
    Message answer;  // A wire::StockAnswer or a wire::Allocation.
  };

  Sessions(LiveSettings settings, LiveKeys keys, std::function<bool()> still_leads)
      : settings_(std::move(settings)),
        keys_(std::move(keys)),
        still_leads_(std::move(still_leads)) {}

  // The answer to a call that brings no news. Null if the call must go to the actor.
  Message answer(const Address& actor, const Message& call, Time now);

  // The scheduler has news for the application. If it has a session, its master's next poll goes to
  // its actor, which then fetches the news. False if it has none.
  bool announce_news(const Address& application);
  // The scheduler calls this when any master's headroom, or the list of nodes, may have changed.
  void count_cluster_change() { ++cluster_changes_; }
  uint64_t cluster_changes() const { return cluster_changes_; }

  struct Silence {
    std::vector<Address> nodes;  // Sorted.
    Time earliest_of_the_rest;
  };
  // The nodes whose sessions are lent, and have heard nothing after `since`.
  Silence silent_nodes(Time since) const;

 private:
  friend class Session;

  struct Entry {
    std::optional<Loan> loan;
    bool answers = false;  // False once a call has gone to the actor, so that none overtakes it.
    bool has_news = false;
  };

  std::optional<CallDigest> digest_of(const Message& call) const;

  const LiveSettings settings_;
  const LiveKeys keys_;
  const std::function<bool()> still_leads_;
  std::atomic<uint64_t> cluster_changes_{1};
  mutable std::mutex mutex_;
  absl::flat_hash_map<Address, Entry*> entries_;
};

using SharedSessions = std::shared_ptr<Sessions>;

// An actor's own session. It closes when this is destroyed, so a crash leaves nobody answering in
// the actor's name.
class Session {
 public:
  Session(SharedSessions sessions, Address actor);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  void lend(Sessions::Loan loan);
  bool is_lent() const { return lent_; }
  // The loan as it now stands, with the last answer that was given. Nothing if there is none.
  std::optional<Sessions::Loan> take_back();
  // Whether the scheduler has announced news since the last call.
  bool take_announcement();
  uint64_t cluster_changes() const { return sessions_->cluster_changes(); }

 private:
  const SharedSessions sessions_;
  const Address actor_;
  Sessions::Entry entry_;  // Under the mutex of `sessions_`.
  bool lent_ = false;
};

// The versions are those of the settings and the keys, since a change in either may change the
// answer.
CallDigest digest_of_heartbeat(const Message& heartbeat, uint64_t settings_version,
                               uint64_t keys_version);
// For a poll that asks for nothing, releases nothing and changes no blacklist.
uint64_t digest_of_poll(uint32_t attempt, float progress);

}  // namespace heddle
