#include "policies/lifecycle/failing_nodes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace heddle {
namespace {

constexpr int64_t kLeastFailuresInARow = 3;
// How many such streaks a sound node may be expected to have had, at most.
constexpr double kStreaksByChance = 0.05;

absl::string_view node_key(std::string_view node) { return {node.data(), node.size()}; }

}  // namespace

void FailingNodes::placed(std::string_view node) {
  const bool all_failed = failing_ == nodes_.size();
  if (nodes_.try_emplace(node_key(node)).second && all_failed) changed_ = true;
}

void FailingNodes::succeeded(std::string_view node) {
  Record& record = nodes_[node_key(node)];
  ++record.outcomes;
  // The rate of failure moves slowly, so the suspects need no new judgement after each success.
  if (std::has_single_bit(static_cast<uint64_t>(++successes_))) changed_ = true;
  if (record.failures_in_a_row == 0) return;
  chance_failures_ += std::exchange(record.failures_in_a_row, 0);
  if (failing_-- == nodes_.size() || std::ranges::binary_search(avoided_, node)) changed_ = true;
  suspects_.erase(std::string(node));
}

void FailingNodes::failed(std::string_view node, Time now) {
  Record& record = nodes_[node_key(node)];
  ++record.outcomes;
  record.last_failure = now;
  if (record.failures_in_a_row++ == 0 && ++failing_ == nodes_.size()) changed_ = true;
  if (record.failures_in_a_row < kLeastFailuresInARow) return;
  suspects_.emplace(node);
  if (failing_ < nodes_.size() && is_beyond_chance(record) &&
      !std::ranges::binary_search(avoided_, node)) {
    changed_ = true;
  }
}

bool FailingNodes::is_beyond_chance(const Record& record) const {
  // Laplace's estimate, which is one half while nothing is known.
  const double rate = static_cast<double>(chance_failures_ + 1) /
                      static_cast<double>(chance_failures_ + successes_ + 2);
  return std::pow(rate, record.failures_in_a_row) * static_cast<double>(record.outcomes) <=
         kStreaksByChance;
}

bool FailingNodes::update(Time now) {
  if (!std::exchange(changed_, false) && now < next_lapse_.value_or(Time::max())) return false;
  const std::vector<std::string> before = std::exchange(avoided_, {});
  next_lapse_.reset();
  if (failing_ == nodes_.size()) return !before.empty();
  for (const std::string& node : suspects_) {
    const Record& record = nodes_.at(node);
    const Time lapse = record.last_failure + kAvoidedFor;
    if (lapse <= now || !is_beyond_chance(record)) continue;
    avoided_.push_back(node);
    next_lapse_ = std::min(next_lapse_.value_or(lapse), lapse);
  }
  return avoided_ != before;
}

}  // namespace heddle
