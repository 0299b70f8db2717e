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

void write_assigned(const Container& container, wire::Assignment::Builder out) {
  out.setContainer(container.id.value);
  to_wire(container.application, out.initApplication());
  out.setAsk(static_cast<uint32_t>(container.ask));
  out.setExecution(to_wire(container.execution));
  out.setGrantedAt(to_micros(container.granted));
  if (!container.spec) return;
  if (!container.label().empty()) out.setLabel(container.label());
  out.setPriority(container.priority());
  out.setMaster(container.master());
}

void write_amounts(const Resources& amounts, const ResourceTypes& types,
                   capnp::List<wire::Amount>::Builder out) {
  size_t type = 0;
  for (auto amount : out) {
    amount.setType(types.name(type));
    amount.setAmount(amounts[type++]);
  }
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
