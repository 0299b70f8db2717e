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
Message forget_message(std::span<const ContainerId> containers);

// The application answers with a wire::ApplicationEnded, and only if it has ended. False if it has
// no actor, which also means that it has ended.
bool ask_whether_ended(Context& node, ApplicationId id);

}  // namespace heddle
