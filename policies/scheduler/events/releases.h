#pragma once

#include <vector>

#include "policies/scheduler/events/application_updates.h"
#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/ledger/ledger.h"

namespace heddle::engine {

// A release spends most of its time on cache misses, one pointer after another. Releases that come
// in a row are therefore applied as a batch, in order, with prefetching to overlap the misses.
class Releases {
 public:
  Releases(Accounts& accounts, const Ledger& ledger, ApplicationUpdates& applications)
      : accounts_(accounts), ledger_(ledger), applications_(applications) {}

  // Until flush(), no part of the scheduler may be changed in any other way.
  void add(ContainerId container) {
    ledger_.prefetch_place(container);
    waiting_.push_back(container);
    if (waiting_.size() == kBatchSize) apply();
  }
  void flush() {
    if (!waiting_.empty()) apply();
  }

 private:
  static constexpr size_t kBatchSize = 64;

  void apply();

  Accounts& accounts_;
  const Ledger& ledger_;
  ApplicationUpdates& applications_;
  std::vector<ContainerId> waiting_;
};

}  // namespace heddle::engine
