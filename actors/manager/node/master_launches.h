#pragma once

#include <map>
#include <vector>

#include "actors/runtime/actor.h"
#include "messages/internal/tracker.capnp.h"
#include "policies/node/container_status.h"
#include "policies/node/launch_retries.h"

namespace heddle {

// The port that starts a master on the stock node whose actor sends it the wire::Launch. It answers
// with a wire::LaunchOutcome.
inline const Address kMasterLauncher(ActorKind::worker, "master-launcher");

// The calls in flight that start masters on one stock node.
class MasterLaunches {
 public:
  using Failures = std::vector<ContainerUpdate::FailedLaunch>;

  explicit MasterLaunches(Context& context) : context_(context) {}

  void begin(ContainerId id, const Message& launch, Failures& failures);
  void take_outcome(wire::LaunchOutcome::Reader outcome);
  // Call when the container is listed or stopped. False if it had no launch in flight.
  bool end(ContainerId id) { return calls_.erase(id) != 0; }
  bool idle() const { return calls_.empty(); }
  // Retries, or gives up, the launches that are left after a full list from the node.
  void follow_up(Failures& failures);

 private:
  struct Call {
    Message launch;
    LaunchRetries retries;
  };

  std::string unanswered() const;

  Context& context_;
  std::map<ContainerId, Call> calls_;
};

}  // namespace heddle
