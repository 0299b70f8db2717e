#include "actors/manager/application/master/master_start.h"

#include <fmt/core.h>

#include "messages/hadoop/master_launch.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/config/keys/master_keys.h"

namespace heddle {

AskUpdate master_ask(const ApplicationParts& parts, const Attempts& attempts,
                     bool avoids_failed_nodes) {
  TaskGroup group = read_task_group(parts, 0);
  Ask ask = ask_for(kMasterAsk, *group.spec, 1);
  ask.needs_guarantee = true;
  ask.hosts = std::move(group.hosts);
  ask.racks = std::move(group.racks);
  ask.strict_locality = group.strict_locality;
  if (avoids_failed_nodes) ask.avoided_nodes = attempts.nodes_to_avoid();
  return {std::move(ask), std::min(attempts.current().started, parts.context.now())};
}

Message master_launch(const ApplicationParts& parts, ContainerId id,
                      wire::TokenKeys::Reader token_keys) {
  const auto summary = parts.record.summary();
  const auto spec = parts.record.master();
  const auto submitted = spec.getContext().asChars();
  const ApplicationContainer& entry = parts.containers.at(id);
  const std::string context = hadoop::prepare_master_launch(
      {submitted.begin(), submitted.size()}, {.application = summary.getId(),
                                              .attempt = entry.attempt,
                                              .max_attempts = spec.getMaxAttempts(),
                                              .submitted_at_ms = summary.getSubmittedAt() / 1000,
                                              .key = token_keys.getMaster().getCurrent()});
  return Message::make<wire::Launch>([&](wire::Launch::Builder out) {
    out.setUser(summary.getUser());
    out.setHadoopContext(kj::arrayPtr(context.data(), context.size()).asBytes());
    if (spec.hasLogAggregation()) out.setLogAggregation(spec.getLogAggregation());
    write_launch_assignment(entry, parts.containers.types(), out.initContainers(1)[0]);
  });
}

WaitReason why_unregistered(const ApplicationParts& parts, const Attempts& attempts) {
  const std::string expiry =
      fmt::format("The attempt fails if it stays silent for {:g} s ({}).",
                  to_seconds(attempts.rules().master_expiry), keys::kMasterExpiry);
  if (attempts.current().state == AttemptState::running) {
    return {"master_unregistered",
            fmt::format("Its master has not registered again since the manager restarted, so what "
                        "it asks for is not known. Hadoop's client sleeps between tries "
                        "({}). {}",
                        keys::kConnectRetryInterval, expiry)};
  }
  const ContainerId id = attempts.current().master;
  const ApplicationContainer* const master = parts.containers.find_live(id);
  if (master == nullptr) {
    return {"master_unregistered",
            fmt::format("Its master is unmanaged and has not registered: the program that "
                        "submitted it must start one. {}",
                        expiry)};
  }
  const std::string name =
      fmt::format("{} on {}", container_name(parts.record.id(), id, master->attempt),
                  master->node->address.name());
  if (!master->reported) {
    return {"master_starting",
            fmt::format("Its master has {}, and that node has not confirmed the launch; `heddle "
                        "nodes` shows its state. {}",
                        name, expiry)};
  }
  if (!master->has_started()) {
    return {
        "master_starting",
        fmt::format("Its master has {}, which is still fetching its files. {}{}Fewer or smaller "
                    "local resources, or public ones that the node has cached, start sooner. {}",
                    name, localization_of(*master), localization_of(*master).empty() ? "" : " ",
                    expiry)};
  }
  return {"master_unregistered",
          fmt::format(
              "Its master was launched as {} (which on a stock NodeManager begins with fetching "
              "its files), and has not registered at {}. "
              "Its logs show how far it has come. {}",
              name, keys::kMasterAddress, expiry)};
}

}  // namespace heddle
