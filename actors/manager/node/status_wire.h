#pragma once

#include "messages/internal/manager.capnp.h"
#include "messages/link/agent.capnp.h"
#include "policies/model/container.h"
#include "policies/model/resource_types.h"
#include "policies/node/container_status.h"

// A ContainerStatus to and from the form that agents, applications and the scheduler exchange.
namespace heddle {

// The result's phase is `granted`.
ContainerStatus read_assignment(wire::Assignment::Reader assignment, const ResourceTypes& types,
                                ContainerSpecs& specs);
ContainerStatus read_status(wire::ContainerStatus::Reader status, const ResourceTypes& types,
                            ContainerSpecs& specs);

void write_assignment(const ContainerStatus& status, const ResourceTypes& types,
                      wire::Assignment::Builder out);
void write_status(const ContainerStatus& status, const ResourceTypes& types,
                  wire::ContainerStatus::Builder out);
void write_change(const ContainerStatus& status, wire::ContainerChange::Builder out);

}  // namespace heddle
