#pragma once

#include <memory>
#include <optional>
#include <string>

#include "actors/manager/container_orders.h"
#include "actors/manager/node_directory.h"
#include "actors/runtime/wire_values.h"
#include "messages/internal/manager.capnp.h"
#include "messages/message.h"
#include "messages/store/records.capnp.h"
#include "policies/model/container.h"
#include "policies/model/exit_status.h"
#include "policies/model/resource_types.h"

namespace heddle {

// What few containers have. It is kept apart, so that the entries of the rest are small.
struct ContainerNotes {
  // Null, unless the size was stored with a type that the cluster does not declare any more. Then
  // this is the whole size, which is stored and shown in place of the container's.
  std::shared_ptr<const NamedResources> recorded_size;
  std::string diagnostics;
  std::string localization;        // A sentence on how far that had come, when the node last said.
  std::optional<StopReason> stop;  // Set while it is being stopped.
  Message preemption;  // A wire::PreemptionCause, if it was preempted or has notice of that.
};

// An entry of an application's table: a container, and what only its application knows of it.
struct ApplicationContainer {
  Container container;  // Its NodeId is not set: applications know nodes by their listings.
  const NodeListing* node = nullptr;
  uint64_t node_generation = 0;
  int64_t request_id = 0;
  uint32_t index = 0;  // The task's index. A master's containers are numbered in order of arrival.
  uint32_t attempt = 0;  // 0 for a task.
  Time started_at{};     // Zero if its program has not run.
  Time finished_at{};
  Time launch_by = Time::max();  // Once a master has been told of it.
  int32_t exit_status = 0;
  uint32_t version = 0;  // The table's own: the report's change that last touched it.
  bool finished = false;
  bool asked_for_opportunistic = false;
  bool undelivered = false;  // A master asked for it, and has not been told of it.
  // A master is to hear of its end, so its node keeps the exit status.
  bool unacknowledged = false;
  bool reported = false;  // Its node has reported its launch or end since this actor started.
  bool lost_output = false;
  bool changed = false;     // The table's own: it belongs in the next commit.
  bool committing = false;  // The table's own: it is in the commit in flight.
  std::unique_ptr<ContainerNotes> own_notes;

  const ContainerNotes& notes() const;
  ContainerNotes& edit_notes();
  bool has_started() const { return started_at != Time{}; }
  ContainerId id() const { return container.id; }
  // True for tasks and masters, which the manager stores and then launches. A master launches its
  // other containers itself.
  bool launched_by_manager() const { return attempt == 0 || container.master(); }
  bool is_committed() const { return !changed && !committing; }
};

Container recorded_container(ApplicationId application, wire::TaskRunRecord::Reader record,
                             wire::Job::Reader job, const ResourceTypes& types,
                             ContainerSpecs& specs);

// A new entry, from the scheduler's grant, a node's report or the store.
ApplicationContainer granted_container(ApplicationId application, wire::Grant::Reader grant,
                                       const NodeDirectory& nodes,
                                       std::shared_ptr<const ContainerSpec> spec);
ApplicationContainer reported_container(const NodeListing& node,
                                        wire::Assignment::Reader assignment,
                                        const ResourceTypes& types, Time now);
ApplicationContainer stored_container(ApplicationId application, wire::TaskRunRecord::Reader record,
                                      wire::Job::Reader job, const ResourceTypes& types,
                                      NodeDirectory& nodes, ContainerSpecs& specs);
// The value for ContainerNotes::recorded_size.
std::shared_ptr<const NamedResources> size_if_undeclared(const NamedResources& size,
                                                         const ResourceTypes& types);

// Empty unless the container is waiting for its resources.
std::string_view localization_of(const ApplicationContainer& entry);
Message signal_order(const ApplicationContainer& entry, wire::SignalCommand command,
                     uint8_t number = 0);

void write_container_report(const ApplicationContainer& entry, const ResourceTypes& types,
                            wire::ContainerReport::Builder out);
void write_launch_assignment(const ApplicationContainer& entry, const ResourceTypes& types,
                             wire::Assignment::Builder out);
Message container_record(const ApplicationContainer& entry, const ResourceTypes& types);

// Sets the field `resources`.
template <class Builder>
void write_container_size(const ApplicationContainer& entry, const ResourceTypes& types,
                          Builder out) {
  if (const auto& size = entry.notes().recorded_size)
    return to_wire(*size, out.initResources(size->size()));
  write_amounts(entry.container.size(), types, out.initResources(types.size()));
}

}  // namespace heddle
