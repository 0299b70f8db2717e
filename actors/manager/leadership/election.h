#pragma once

#include <chrono>

#include "actors/manager/leadership/lease.h"
#include "actors/manager/leadership/log_store.h"

namespace heddle::zookeeper {

inline std::string lock_path(const ZooKeeperSettings& settings) {
  return settings.root + "/leader";
}

// One manager's try at leading, from standing by until it is deposed. The leader is whoever holds
// an ephemeral znode; what keeps two from both writing is the store's fence. One thread drives it.
class Election {
 public:
  struct Standing {
    bool leads = false;
    std::string leader_id;  // Of the manager that holds the lock; empty if none is known to.
    std::string reason;     // Why this one does not lead.

    bool operator==(const Standing&) const = default;
  };

  // Make it only once the manager's ports are bound: that proves that a lock under this id and from
  // this machine is a dead process's, which need not be waited out.
  Election(ZooKeeperSettings settings, std::string id);

  // Call either often; each asks ZooKeeper only when there is news, or at least once a second.
  // Throws InputError for what waiting will not mend: a store or a ZooKeeper that refuses.
  const Standing& stand_by();
  // Once it leads: why it must stop, if it must. It renews the lease.
  std::optional<std::string> reason_to_step_down();

  // The leader's.
  std::shared_ptr<LogStore> store() const { return store_; }
  std::shared_ptr<const Lease> lease() const { return lease_; }
  void end_lease() { lease_->revoke(); }
  // From any thread.
  bool deposed() const { return session_ && session_->lost(); }
  // Ends any commit that waits for ZooKeeper. The lock goes with the last holder of the store.
  void resign() {
    if (session_) session_->give_up();
  }

 private:
  bool time_to_look();
  Standing contend();
  bool yarn_leads();
  std::optional<std::string> renew_lease();

  const ZooKeeperSettings settings_;
  const std::string signature_;  // ID@MACHINE
  std::shared_ptr<Session> session_;
  std::shared_ptr<LogStore> store_;
  const std::shared_ptr<Lease> lease_ = std::make_shared<Lease>();
  Standing standing_;
  std::chrono::steady_clock::time_point next_look_;
  bool may_clear_own_lock_ = true;
};

}  // namespace heddle::zookeeper
