#include "policies/scheduler/preemption/starvation_timers.h"

#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/scheduler/queues/queues.h"

namespace heddle::engine {

void StarvationTimers::update(const Account& account, Share share, bool starves,
                              std::optional<Duration> timeout, Time now) {
  std::optional<Time>& since = (account.level == Level::queue ? of_queues_ : of_applications_)
                                   .edit(account.key)[static_cast<size_t>(share)];
  if (!starves || !timeout) return since.reset();
  if (!since) since = now;
  if (now - *since >= *timeout) return;
  next_timeout_ = std::min(next_timeout_.value_or(Time::max()),
                           *since + std::min(*timeout, Time::max() - *since));
}

void StarvationTimers::save(SchedulerSnapshot& snapshot, const Nodes& nodes,
                            const PreemptionInputs& inputs) const {
  for (const Queue* queue : inputs.queues.all()) {
    for (const QueueAccount* account : inputs.accounts.guaranteed(*queue)) {
      const auto& [minimum, fair] = of_queues_[account->key];
      if (minimum || fair) snapshot.starved_queues.push_back({account->name(), minimum, fair});
    }
  }
  for (SchedulerSnapshot::Application& saved : snapshot.applications) {
    const Application& application = *inputs.queues.find(saved.spec.id);
    for (const Partition* partition : nodes.partitions()) {
      const Account* account = inputs.accounts.find(application, partition->guaranteed());
      const std::optional<Time> began =
          account != nullptr ? since(*account, Share::fair) : std::nullopt;
      if (began) saved.below_fair_share_since.emplace_back(partition->label, *began);
    }
  }
}

void StarvationTimers::restore(const SchedulerSnapshot& snapshot, const Queues& queues,
                               const Nodes& nodes, Accounts& accounts) {
  for (const auto& [name, minimum, fair] : snapshot.starved_queues)
    of_queues_.edit(accounts.named(name).key) = {minimum, fair};
  for (const SchedulerSnapshot::Application& saved : snapshot.applications) {
    for (const auto& [label, began] : saved.below_fair_share_since) {
      const Account& account =
          accounts.of(*queues.find(saved.spec.id), nodes.find_partition(label)->guaranteed());
      of_applications_.edit(account.key) = {std::nullopt, began};
    }
  }
}

}  // namespace heddle::engine
