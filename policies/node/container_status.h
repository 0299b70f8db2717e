#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "policies/model/container.h"
#include "policies/model/exit_status.h"
#include "policies/model/ids.h"
#include "policies/model/time.h"

// What passes between the manager and a node about containers, in one form for both kinds of node.
namespace heddle {

// How Hadoop names a container. The id alone may clash with one that YARN's own manager issued.
struct FullContainerId {
  ApplicationId application;
  uint32_t attempt = 0;
  ContainerId container;

  auto operator<=>(const FullContainerId&) const = default;
};

struct ContainerStatus {
  // `granted` means that the node has said nothing of it.
  enum class Phase : uint8_t { granted, starting, running, finished };

  Container container;  // One that was stopped before it reached the node has no spec.
  uint64_t node_generation = 0;
  uint32_t attempt = 0;  // 0 for a task, which no master asked for.
  Phase phase = Phase::granted;
  bool evicted = false;
  bool lost_output = false;
  int32_t exit_status = 0;
  Time started_at{};  // Zero if its program never ran.
  Time finished_at{};
  std::shared_ptr<const std::string> diagnostics;  // Null for most, which keeps the record small.

  StopReason outcome() const { return {exit_status, diagnostics ? *diagnostics : "", lost_output}; }
  void set_outcome(StopReason outcome) {
    exit_status = outcome.exit_status;
    lost_output = outcome.lost_output;
    diagnostics = outcome.diagnostics.empty()
                      ? nullptr
                      : std::make_shared<const std::string>(std::move(outcome.diagnostics));
  }
  bool live() const { return phase == Phase::starting || phase == Phase::running; }
  bool finished() const { return phase == Phase::finished; }
  FullContainerId full_id() const { return {container.application, attempt, container.id}; }
};

struct ContainerUsage {
  ContainerId id;
  int64_t memory_mb = 0;
  int64_t milli_vcores = 0;
};

// One report from a node.
struct ContainerUpdate {
  enum class Scope {
    some,          // Nothing follows from a container's absence.
    all,           // `statuses` has every live container.
    registration,  // As `all`, and `applications` is complete too.
  };
  struct FailedLaunch {
    ContainerId id;
    std::string why;  // Empty if the node accepted the launch, and then never listed the container.
  };

  Scope scope = Scope::some;
  std::vector<ContainerStatus> statuses;
  std::vector<ContainerUsage> usage;
  std::vector<ApplicationId> applications;  // Those that the node keeps files for.
  // A stock node does not report on a launch, so its session does.
  std::vector<ContainerStatus> launches_begun;
  std::vector<FailedLaunch> launches_failed;
};

struct StopOrder {
  FullContainerId id;
  StopReason reason;
};

}  // namespace heddle
