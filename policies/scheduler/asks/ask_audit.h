#pragma once

#include <absl/container/flat_hash_map.h>

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/structures/findings.h"

namespace heddle::engine {

// Recounts what asks add to their accounts, for Asks::audit(). An account is checked once all the
// asks under it have been added.
class AskAudit {
 public:
  explicit AskAudit(Findings& findings) : findings_(findings) {}

  void add(const PendingAsk& ask);
  void check(const ApplicationAccount& account);
  void check(const UserAccount& account);
  void check(const QueueAccount& account, int64_t masters_in_line);
  int64_t parked() const { return parked_; }

 private:
  struct Sum {
    int64_t containers = 0;
    int64_t masters = 0;
    int64_t ready_asks = 0;
    Resources pending;
    Resources masters_cleared;
  };

  Findings& findings_;
  absl::flat_hash_map<const Account*, Sum> sums_;
  int64_t parked_ = 0;
};

}  // namespace heddle::engine
