#pragma once

#include "policies/scheduler/preemption/preemption_rules.h"

namespace heddle::engine {

// Explains what preemption does for an ask that lacks room, or what keeps it from helping. To find
// out, it makes the search for victims that a round would make, and then undoes it.
class PreemptionOutlook {
 public:
  PreemptionOutlook(Cluster& cluster, Time now)
      : cluster_(cluster),
        now_(now),
        trial_{.cluster = cluster, .effort = round_effort(cluster), .is_trial = true} {}

  // One or two sentences.
  std::string explain(Demand& demand);

 private:
  QueueRules& rules_in(const Partition& partition);
  std::string why_it_is_off(const Demand& demand) const;
  std::string next_round() const;
  std::string why_not_starved(const Demand& demand, const QueueRules& rules) const;
  std::string why_no_victim(const Demand& demand, const QueueRules& rules) const;
  bool could_take_within_leaf(const Demand& demand);
  std::string why_not_within_leaf(const Demand& demand) const;

  Cluster& cluster_;
  Time now_;
  Round trial_;
  std::map<std::string_view, QueueRules> rules_;  // By label.
};

}  // namespace heddle::engine
