#pragma once

#include <optional>

#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/preemption/inputs.h"
#include "policies/scheduler/queues/queues.h"
#include "policies/scheduler/snapshot.h"
#include "policies/scheduler/structures/table.h"

namespace heddle::engine {

// Since when the FairScheduler's queues and applications have been below their shares. They may
// preempt only once that has lasted for a timeout.
class StarvationTimers {
 public:
  enum class Share { minimum, fair };

  std::optional<Time> since(const Account& account, Share share) const {
    return (account.level == Level::queue
                ? of_queues_
                : of_applications_)[account.key][static_cast<size_t>(share)];
  }
  // Starts or stops the timer. With no timeout it never runs.
  void update(const Account& account, Share share, bool starves, std::optional<Duration> timeout,
              Time now);
  // The first timeout to come, among the timers updated since the last start_round().
  std::optional<Time> next_timeout() const { return next_timeout_; }
  void start_round() { next_timeout_.reset(); }

  void save(SchedulerSnapshot& snapshot, const Nodes& nodes, const PreemptionInputs& inputs) const;
  void restore(const SchedulerSnapshot& snapshot, const Queues& queues, const Nodes& nodes,
               Accounts& accounts);

 private:
  using ByShare = std::array<std::optional<Time>, 2>;

  SideTable<ByShare> of_queues_;
  SideTable<ByShare> of_applications_;
  std::optional<Time> next_timeout_;
};

}  // namespace heddle::engine
