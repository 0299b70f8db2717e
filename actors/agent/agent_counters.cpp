#include "actors/agent/agent_counters.h"

#include "actors/runtime/wire_values.h"
#include "policies/model/exit_status.h"
#include "policies/model/resource_types.h"
#include "policies/model/time.h"

namespace heddle {
namespace {

const char* outcome_name(int32_t status, bool ran = false) {
  switch (status) {
    case 0:
      return "succeeded";
    case exit_status::kLaunchFailed:
      return "launch_failed";
    case exit_status::kDisksFailed:
      return ran ? "failed" : "launch_failed";
    case exit_status::kExcessLogs:
      return "failed";
    case exit_status::kOverMemory:
      return "over_memory";
    case exit_status::kEvicted:
      return "evicted";
    case exit_status::kPreempted:
      return "preempted";
    default:
      return status > 0 ? "failed" : "stopped";
  }
}

void write_load(const ContainerRecords& containers, bool opportunistic,
                wire::AgentStatus::Load::Builder out) {
  std::map<std::string, int64_t> sums;
  for (const auto& [id, record] : containers) {
    if (record.finished() || record.opportunistic() != opportunistic) continue;
    record.running() ? out.setRunning(out.getRunning() + 1)
                     : out.setStarting(out.getStarting() + 1);
    const NamedResources held = from_wire(record.assignment.as<wire::Assignment>().getResources());
    for (const auto& [type, amount] : held) sums[type] += amount;
  }
  NamedResources allocated;
  for (const auto& [type, amount] : sums) allocated.push_back({type, amount});
  to_wire(allocated, out.initAllocated(allocated.size()));
}

}  // namespace

// Each outcome's series starts at 0, or Prometheus's rate() would miss its first increase.
AgentCounters::AgentCounters() {
  for (const int32_t status :
       {0, 1, exit_status::kLaunchFailed, exit_status::kOverMemory, exit_status::kEvicted,
        exit_status::kPreempted, exit_status::kAborted}) {
    ended_[outcome_name(status)] = 0;
  }
}

void AgentCounters::count_change(ContainerPhase before, const ContainerRecord& record) {
  if (before == record.phase) return;
  if (before == ContainerPhase::STARTING && record.started_at != Time{}) ++started_;
  if (record.finished()) ++ended_[outcome_name(record.exit_status, record.started_at != Time{})];
}

void AgentCounters::write(const ContainerRecords& containers,
                          wire::AgentStatus::Builder out) const {
  write_load(containers, /*opportunistic=*/false, out.initGuaranteed());
  write_load(containers, /*opportunistic=*/true, out.initOpportunistic());
  out.setRegistrations(registrations_);
  out.setStarted(started_);
  auto ended = out.initEnded(ended_.size());
  for (unsigned i = 0; const auto& [outcome, count] : ended_) {
    ended[i].setOutcome(outcome);
    ended[i++].setCount(count);
  }
}

}  // namespace heddle
