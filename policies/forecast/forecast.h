#pragma once

#include "policies/forecast/foreseen.h"
#include "policies/scheduler/ledger/cluster.h"
#include "policies/scheduler/snapshot.h"

namespace heddle::engine {

// Runs a copy of the cluster on in time. A victim goes as soon as it is taken, and its application
// asks for the like again.
class Forecast {
 public:
  struct Start {
    ApplicationId application;
    Resources size;
    ExecutionType execution = ExecutionType::guaranteed;
    Duration after{};
  };

  explicit Forecast(const SchedulerSnapshot& snapshot);

  // Before run(). Returns what it does to nodes.
  std::vector<TermChange> apply(const ProposedChange& change);
  // Returns how far it got.
  Duration run(Duration horizon);

  const Cluster& cluster() const { return *cluster_; }
  // Those that it grants and does not take back.
  const std::map<ContainerId, Start>& starts() const { return starts_; }
  // Of the snapshot's containers.
  const std::map<ContainerId, ForeseenVictim>& victims() const { return victims_; }

 private:
  void dismiss(Node& node);
  void note_victim(ContainerId id, std::string reason, std::string explanation,
                   std::optional<ApplicationId> beneficiary);
  void lose(ContainerId id);
  void end_attempt(Application& application, ContainerId master);

  const SchedulerSnapshot& snapshot_;
  std::unique_ptr<Cluster> cluster_;
  std::map<ContainerId, Start> starts_;
  std::map<ContainerId, ForeseenVictim> victims_;
};

}  // namespace heddle::engine
