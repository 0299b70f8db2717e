#include "policies/scheduler/events/releases.h"

#include <algorithm>
#include <array>
#include <bitset>

#include "policies/model/prefetch.h"
#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"

namespace heddle::engine {
namespace {

const AskEntry* first_entry(const Allocation& container) {
  const auto entries = container.account->contenders.head();
  return entries.empty() ? nullptr : static_cast<const AskEntry*>(entries.front().contender);
}

// Each stage follows the pointers that the one before has fetched.
template <int kStage>
[[gnu::always_inline]] inline void prefetch_stage(const Ledger& ledger,
                                                  const Allocation* container) {
  if (container == nullptr) return;
  ledger.prefetch_lists<kStage>(*container);
  const ApplicationAccount& account = *container->account;
  if constexpr (kStage == 0) {
    prefetch(&container->on_node->spec.takes_work, &container->on_node->reserved);
    __builtin_prefetch(&container->on_node->free.amounts.back());
    prefetch(container->owner, &container->owner->blacklist);
    prefetch_account(account);
  } else if constexpr (kStage == 1) {
    prefetch_account(account.user());
    if (const AskEntry* entry = first_entry(*container)) __builtin_prefetch(&entry->ask);
  } else if constexpr (kStage == 2) {
    account.user().contenders.prefetch_head();
    prefetch_account(account.leaf());
  } else {
    // The room is likely to go to the same application.
    if (const AskEntry* entry = first_entry(*container)) prefetch(*entry->ask);
    account.leaf().contenders.prefetch_head();
    __builtin_prefetch(&account.leaf().queue->ordering);
  }
}

}  // namespace

void Releases::apply() {
  constexpr size_t kStages = 4;
  constexpr size_t kFilterBits = 2048;
  // The batch has empty places on either side, so that no stage needs to check its bounds.
  std::array<const Allocation*, kBatchSize + 2 * kStages> batch{};
  size_t end = kStages;
  for (const ContainerId id : waiting_) ledger_.prefetch_record(id);
  std::bitset<kFilterBits> seen;
  for (const ContainerId id : waiting_) {
    const Allocation* container = ledger_.find(id);
    if (container == nullptr) continue;
    // A release may be repeated.
    if (seen[id.value % kFilterBits] && std::ranges::find(batch, container) != batch.end())
      continue;
    seen[id.value % kFilterBits] = true;
    batch[end++] = container;
  }
  waiting_.clear();
  const Accounts::Deferral deferral(accounts_);
  // Each container is a stage behind the next, so that memory is read while the work goes on.
  for (size_t step = 0; step < end; ++step) {
    prefetch_stage<3>(ledger_, batch[step + 1]);
    prefetch_stage<2>(ledger_, batch[step + 2]);
    prefetch_stage<1>(ledger_, batch[step + 3]);
    prefetch_stage<0>(ledger_, batch[step + 4]);
    if (batch[step] != nullptr) applications_.release(*batch[step]);
  }
}

}  // namespace heddle::engine
