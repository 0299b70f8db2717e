#pragma once

#include "policies/scheduler/limits/capacities.h"
#include "policies/scheduler/limits/running_limits.h"
#include "policies/scheduler/placement/node_chooser.h"
#include "policies/scheduler/reservations/reservations.h"
#include "tests/policies/scheduler/scenario.h"

namespace heddle::engine {

// The parts up to Reservations, with no Scheduler around them and no pass. They are audited at the
// end.
struct LowerParts {
  explicit LowerParts(std::string_view settings) : queues(plan_from_text(settings)) {}
  ~LowerParts() { EXPECT_EQ(audit(), std::vector<std::string>{}); }

  const Node& add_node(const Resources& capacity, NodeSpec like = {}) {
    like.host = "n" + std::to_string(nodes.all().size());
    like.name = like.host + ":1";
    like.capacity = capacity;
    const Node& node = ledger.set_node(like);
    capacities.refresh();
    return node;
  }
  // `queue` follows "root.". The application is admitted if the limits allow.
  const Application& submit(const std::string& queue, const std::string& user = "ana") {
    const Application& application = queues.add({{1, ++last_id}, "root." + queue, user});
    running_limits.apply(application);
    running_limits.admit_waiting();
    return application;
  }
  const PendingAsk& ask(const Application& application, int64_t count, const Resources& size,
                        Ask like = {}) {
    like.id = AskId{++last_id};
    like.size = size;
    const PendingAsk& opened = asks.open(application, like, count, 0, now);
    capacities.refresh();
    return opened;
  }
  const Allocation& hold(const Application& owner, const Node& node, const Resources& size,
                         ExecutionType execution = ExecutionType::guaranteed, bool master = false) {
    return ledger.adopt({.id = ledger.next_id(),
                         .application = owner.spec.id,
                         .node = node.id(),
                         .execution = execution,
                         .granted = now,
                         .spec = ledger.share({.size = size, .master = master})},
                        owner, node);
  }
  const Partition& partition() { return nodes.partition(""); }
  // The ask that a pass would try first. May be null.
  const PendingAsk* first() {
    const AskEntry* entry = first_in_order(*accounts.root(partition().guaranteed()),
                                           partition().by_free_room.anywhere());
    return entry != nullptr ? entry->ask : nullptr;
  }
  std::vector<std::string> audit() const {
    Findings findings(queues.plan().types);
    queues.audit(findings);
    nodes.audit(findings);
    accounts.audit(findings);
    ledger.audit(findings);
    asks.audit(findings);
    running_limits.audit(findings);
    reservations.audit(findings);
    return findings.sentences();
  }

  Time now = time_from_micros(0) + 1000h;
  uint32_t last_id = 0;
  Queues queues;
  Nodes nodes{queues};
  Accounts accounts{queues};
  Ledger ledger{queues, nodes, accounts, ContainerId{1}};
  Asks asks{queues, nodes, accounts, ledger, now};
  NodeFilter filter{ledger, asks, now};
  NodeChooser chooser{nodes, asks, filter, now};
  Capacities capacities{queues, nodes, accounts, ledger, asks, now};
  RunningLimits running_limits{queues, asks};
  LastingContainers lasting{nodes, ledger, asks, now};
  Reservations reservations{queues, nodes, accounts, ledger, asks, lasting, now};
};

}  // namespace heddle::engine
