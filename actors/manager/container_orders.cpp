#include "actors/manager/container_orders.h"

#include "actors/manager/addresses.h"
#include "actors/manager/wire_lists.h"
#include "actors/runtime/wire_values.h"

namespace heddle {

ContainerSpec assigned_spec(wire::Assignment::Reader assignment, const ResourceTypes& types) {
  return {.size = types.dense_of_declared(from_wire(assignment.getResources())),
          .label = assignment.getLabel(),
          .priority = assignment.getPriority(),
          .master = assignment.getMaster()};
}

Container assigned_container(wire::Assignment::Reader assignment,
                             std::shared_ptr<const ContainerSpec> spec) {
  return {.id = {assignment.getContainer()},
          .application = from_wire(assignment.getApplication()),
          .ask = AskId{assignment.getAsk()},
          .execution = from_wire(assignment.getExecution()),
          .granted = time_from_micros(assignment.getGrantedAt()),
          .spec = std::move(spec)};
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

bool ask_whether_ended(Context& node, ApplicationId id) {
  return node.send(address_of(id), Message::make<wire::ContainerNews>());
}

}  // namespace heddle
