#include "actors/manager/container_orders.h"

#include <fmt/core.h>

#include "actors/manager/wire_lists.h"
#include "policies/model/exit_status.h"

namespace heddle {

StopReason lost_with(std::string_view node) {
  return {exit_status::kAborted, fmt::format("Its node {} was lost, or left the cluster.", node)};
}

void write_stop(ApplicationId application, ContainerId id, const StopReason& reason,
                wire::Stop::Builder out) {
  out.setContainer(id.value);
  to_wire(application, out.initApplication());
  out.setExitStatus(reason.exit_status);
  out.setDiagnostics(reason.diagnostics);
}

Message forget_message(std::span<const ContainerId> containers) {
  return Message::make<wire::Forget>(
      [&](auto forget) { fill_ids(forget.initContainers(containers.size()), containers); });
}

}  // namespace heddle
