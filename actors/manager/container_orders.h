#pragma once

#include <memory>
#include <span>

#include "actors/runtime/actor.h"
#include "messages/internal/manager.capnp.h"
#include "messages/message.h"
#include "policies/model/container.h"
#include "policies/model/exit_status.h"
#include "policies/model/ids.h"
#include "policies/model/resource_types.h"
#include "policies/node/container_status.h"

// Messages about containers that more than one kind of actor reads or writes.
namespace heddle {

// Types of resource that are not declared are left out.
ContainerSpec assigned_spec(wire::Assignment::Reader assignment, const ResourceTypes& types);
Container assigned_container(wire::Assignment::Reader assignment,
                             std::shared_ptr<const ContainerSpec> spec);
// Writes what those two read, except the size.
void write_assigned(const Container& container, wire::Assignment::Builder out);
// `out` has one element for each type.
void write_amounts(const Resources& amounts, const ResourceTypes& types,
                   capnp::List<wire::Amount>::Builder out);

void write_stop(ApplicationId application, ContainerId id, const StopReason& reason,
                wire::Stop::Builder out);
// Of a wire::StockContainerId, or the group of the same fields.
template <class Reader>
FullContainerId read_stock_id(Reader id) {
  return {{id.getClusterTimestamp(), id.getSequence()}, id.getAttempt(), {id.getNumber()}};
}
template <class Builder>
void write_stock_id(const FullContainerId& id, Builder out) {
  out.setClusterTimestamp(id.application.cluster_timestamp);
  out.setSequence(id.application.sequence);
  out.setAttempt(id.attempt);
  out.setNumber(id.container.value);
}

Message forget_message(std::span<const ContainerId> containers);

// The application answers with a wire::ApplicationEnded, and only if it has ended. False if it has
// no actor, which also means that it has ended.
bool ask_whether_ended(Context& node, ApplicationId id);

}  // namespace heddle
