#include "policies/scheduler/asks/avoidances.h"

namespace heddle::engine {

const Avoidance& Avoidances::open(const PendingAsk& ask, Time now) {
  Avoidance& avoidance = by_sequence_[ask.sequence] = {.ask = &ask};
  restart(ask, now);
  return avoidance;
}

void Avoidances::close(const PendingAsk& ask) {
  keep_off_until(ask, std::nullopt);
  by_sequence_.erase(ask.sequence);
  to_review_.erase(ask.sequence);
}

void Avoidances::keep_off_until(const PendingAsk& ask, std::optional<Time> until) {
  if (const std::optional<Time> before =
          std::exchange(by_sequence_.at(ask.sequence).until, until)) {
    ends_.erase({*before, ask.sequence});
  }
  if (until && *until != Time::max()) ends_.emplace(*until, ask.sequence);
}

void Avoidances::restart(const PendingAsk& ask, Time now) {
  constexpr Duration kLongestWait = std::chrono::minutes(10);
  keep_off_until(ask, now + kLongestWait);
}

void Avoidances::wait_for_own_tasks(const PendingAsk& ask) {
  keep_off_until(ask, Time::max());
  waiting_for_own_tasks_.insert(ask.application->spec.id);
}

const PendingAsk* Avoidances::next_due(Time now) const {
  if (ends_.empty() || ends_.begin()->first > now) return nullptr;
  return by_sequence_.at(ends_.begin()->second).ask;
}

const PendingAsk* Avoidances::next_to_review() {
  const uint64_t changes = nodes_.membership_changes();
  if (std::exchange(membership_changes_, changes) != changes) {
    for (const auto& [sequence, avoidance] : by_sequence_) to_review_.insert(sequence);
  }
  return to_review_.empty() ? nullptr : by_sequence_.at(*to_review_.begin()).ask;
}

bool Avoidances::set_nodes(const PendingAsk& ask, std::vector<NodeId> sorted) {
  std::vector<NodeId>& nodes = by_sequence_.at(ask.sequence).nodes;
  nodes.swap(sorted);
  return nodes != sorted;
}

void Avoidances::finish_review(const PendingAsk& ask, Time now) {
  if (ask.avoidance->until == Time::max()) restart(ask, now);
  to_review_.erase(ask.sequence);
}

}  // namespace heddle::engine
