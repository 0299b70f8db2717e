#include "actors/manager/application/master_start.h"

#include <fmt/core.h>

namespace heddle {

WaitReason why_unregistered(const ApplicationParts& parts) {
  const ApplicationState& state = parts.state;
  const auto attempt = state.attempt();
  const std::string expiry = fmt::format(
      "The attempt fails if it stays silent for {:g} s "
      "(yarn.am.liveness-monitor.expiry-interval-ms).",
      to_seconds(parts.environment.options.master_expiry));
  if (attempt.getState() == wire::AttemptState::RUNNING) {
    return {"master_unregistered",
            fmt::format("Its master has not registered again since the manager restarted, so what "
                        "it asks for is not known. Hadoop's client sleeps between tries "
                        "(yarn.resourcemanager.connect.retry-interval.ms). {}",
                        expiry)};
  }
  const ContainerId id{attempt.getMasterContainer()};
  const ContainerRun* const master = state.live_run(id);
  if (master == nullptr) {
    return {"master_unregistered",
            fmt::format("Its master is unmanaged and has not registered: the program that "
                        "submitted it must start one. {}",
                        expiry)};
  }
  const std::string name =
      fmt::format("{} on {}", container_name(state.id(), id, master->attempt), master->node.name());
  if (!master->reported) {
    return {"master_starting",
            fmt::format("Its master has {}, and that node has not confirmed the launch; `heddle "
                        "nodes` shows its state. {}",
                        name, expiry)};
  }
  if (!master->started) {
    return {
        "master_starting",
        fmt::format("Its master has {}, which is still fetching its files. Fewer or smaller "
                    "local resources, or public ones that the node has cached, start sooner. {}",
                    name, expiry)};
  }
  return {"master_unregistered",
          fmt::format(
              "Its master was launched as {} (which on a stock NodeManager begins with fetching "
              "its files), and has not registered at yarn.resourcemanager.scheduler.address. "
              "Its logs show how far it has come. {}",
              name, expiry)};
}

}  // namespace heddle
