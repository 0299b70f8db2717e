#pragma once

#include <map>
#include <vector>

#include "policies/forecast/foreseen.h"
#include "policies/scheduler/scheduler.h"
#include "policies/scheduler/snapshot.h"

namespace heddle {

// Runs a copy of the scheduler forward in time. A victim ends as soon as it is taken, and its
// application asks for a replacement.
class Forecast {
 public:
  struct Start {
    ApplicationId application;
    Resources size;
    ExecutionType execution = ExecutionType::guaranteed;
    Duration after{};
  };

  explicit Forecast(const SchedulerSnapshot& snapshot);

  // Applies the change to the copy, and returns how it alters the nodes. Call it before run().
  std::vector<SettingChange> apply(const ProposedChange& change);
  // Returns the time covered, which is less than `horizon` if that would take too much work.
  Duration run(Duration horizon);

  const Scheduler& scheduler() const { return scheduler_; }
  // The containers that the run granted and did not take back.
  const std::map<ContainerId, Start>& starts() const { return starts_; }
  // The snapshot's containers that the run took.
  const std::map<ContainerId, ForeseenVictim>& victims() const { return victims_; }

 private:
  void dismiss(NodeId node);
  void note_victim(ContainerId id, std::string reason, std::string explanation,
                   std::optional<ApplicationId> beneficiary);
  void lose(ContainerId id);
  void end_attempt(const Container& master);

  const SchedulerSnapshot& snapshot_;
  Scheduler scheduler_;
  Time now_;
  std::map<NodeId, const NodeSpec*> nodes_;
  std::map<ApplicationId, const ApplicationSpec*> applications_;
  std::map<ContainerId, Start> starts_;
  std::map<ContainerId, ForeseenVictim> victims_;
};

}  // namespace heddle
