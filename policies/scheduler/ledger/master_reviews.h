#pragma once

#include <optional>

#include "policies/model/time.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/structures/worklist.h"

namespace heddle::engine {

// The leaves whose waiting masters must be checked against the master limits again. Accounts tells
// it of each change that can let one start.
class MasterReviews {
 public:
  void add(const QueueAccount& leaf) {
    if (leaf.waiting_masters > 0) due_.add(leaf);
  }
  bool empty() const { return due_.empty(); }
  const QueueAccount* pop() { return due_.pop(); }
  void remove(const QueueAccount& leaf);
  void clear();

  // A leaf's limit can also rise when other queues release room. The leaves that watch for that are
  // reviewed together, at a bounded rate.
  void watch(const QueueAccount& leaf) { watching_.add(leaf); }
  // For a leaf whose master waits because all leaves' masters together would leave tasks too little
  // room. It is also reviewed at `until`, and at once when any master ends.
  void watch_crowding(const QueueAccount& leaf, std::optional<Time> until);
  std::optional<Time> watchers_due() const { return has_news_ ? next_review_ : crowding_ends_; }
  void add_watchers_if_due(Time now);

  void note_release() { has_news_ |= !watching_.empty(); }
  void note_fewer_pending_tasks() { has_news_ |= is_crowded_; }
  void note_master_gone(const QueueAccount& leaf);

 private:
  void add_watchers();

  Worklist<QueueAccount> due_;
  Worklist<QueueAccount> watching_;
  bool has_news_ = false;  // For the watchers, since their last review.
  bool is_crowded_ = false;
  Time next_review_;
  std::optional<Time> crowding_ends_;
};

}  // namespace heddle::engine
