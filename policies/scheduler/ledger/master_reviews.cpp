#include "policies/scheduler/ledger/master_reviews.h"

namespace heddle::engine {

void MasterReviews::remove(const QueueAccount& leaf) {
  due_.remove(leaf);
  watching_.remove(leaf);
}

void MasterReviews::clear() {
  due_.clear();
  watching_.clear();
}

void MasterReviews::watch_crowding(const QueueAccount& leaf, std::optional<Time> until) {
  watch(leaf);
  is_crowded_ = true;
  if (until) crowding_ends_ = std::min(*until, crowding_ends_.value_or(*until));
}

void MasterReviews::add_watchers_if_due(Time now) {
  constexpr Duration kInterval = std::chrono::seconds(1);
  const std::optional<Time> due = watchers_due();
  if (!due || now < *due) return;
  has_news_ = false;
  next_review_ = now + kInterval;
  add_watchers();
}

void MasterReviews::note_master_gone(const QueueAccount& leaf) {
  add(leaf);
  if (is_crowded_) add_watchers();
}

void MasterReviews::add_watchers() {
  is_crowded_ = false;
  crowding_ends_.reset();
  while (const QueueAccount* leaf = watching_.pop()) add(*leaf);
}

}  // namespace heddle::engine
