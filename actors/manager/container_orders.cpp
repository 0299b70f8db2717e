#include "actors/manager/container_orders.h"

#include "actors/manager/addresses.h"
#include "actors/manager/wire_lists.h"

namespace heddle {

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

bool ask_whether_ended(Context& node, ApplicationId id) {
  return node.send(address_of(id), Message::make<wire::ContainerNews>());
}

}  // namespace heddle
