#pragma once

#include <map>
#include <string>

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/preemption/inputs.h"
#include "policies/scheduler/preemption/preemptor.h"
#include "policies/scheduler/preemption/queue_rules.h"
#include "policies/scheduler/preemption/round.h"

namespace heddle::engine {

// Explains what preemption does for an ask that lacks room, or what keeps it from helping. To find
// out, it makes a dry run of the search for victims.
class PreemptionExplainer {
 public:
  PreemptionExplainer(const Nodes& nodes, Preemptor& preemptor, Time now)
      : nodes_(nodes),
        round_(preemptor.dry_run()),
        inputs_(round_.inputs()),
        plan_(inputs_.queues.plan()),
        now_(now) {}

  // One or two sentences.
  std::string explain(const PendingAsk& ask);

 private:
  QueueRules& rules_in(const Partition& partition);
  std::string why_it_is_off(const PendingAsk& ask) const;
  std::string next_round() const;
  std::string why_not_starved(const PendingAsk& ask, const QueueRules& rules) const;
  std::string why_no_victim(const PendingAsk& ask, const QueueRules& rules) const;
  bool could_take_within_leaf(const PendingAsk& ask);
  std::string why_not_within_leaf(const PendingAsk& ask) const;

  const Nodes& nodes_;
  Round round_;
  const PreemptionInputs& inputs_;
  const QueuePlan& plan_;
  Time now_;
  std::map<std::string_view, QueueRules> rules_;  // By label.
};

}  // namespace heddle::engine
