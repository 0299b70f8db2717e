#include "actors/manager/application/application_container.h"

#include <algorithm>

#include "actors/manager/wire_lists.h"
#include "policies/lifecycle/task_table.h"

namespace heddle {
namespace {

// A TaskRunRecord and a ContainerReport share these fields.
template <class Builder>
void write_history(const ApplicationContainer& entry, const ResourceTypes& types, Builder out) {
  const Container& container = entry.container;
  out.setId(container.id.value);
  out.setTaskIndex(entry.index);
  out.setAttempt(entry.attempt);
  out.setNode(text_of(entry.node));
  if (!entry.node_http_address.empty()) out.setNodeHttpAddress(entry.node_http_address);
  out.setExecution(to_wire(container.execution));
  write_container_size(entry, types, out);
  out.setPriority(container.priority());
  out.setMaster(container.master());
  out.setGrantedAt(to_micros(container.granted));
  out.setStartedAt(to_micros(entry.started.value_or(Time{})));
  out.setFinishedAt(to_micros(entry.finished.value_or(Time{})));
  out.setExitStatus(entry.exit_status);
  out.setLostOutput(entry.lost_output);
  out.setDiagnostics(entry.diagnostics);
  if (entry.preemption) out.setPreemption(entry.preemption.as<wire::PreemptionCause>());
}

// Labels are stored with the job. One is needed only for a container that the manager launches.
std::string stored_label(wire::TaskRunRecord::Reader record, wire::Job::Reader job) {
  if (!job.hasGroups() || (record.getAttempt() != 0 && !record.getMaster())) return {};
  const size_t group = record.getMaster() ? 0 : TaskTable::group_of(AskId{record.getAsk()});
  return job.getGroups()[group].getLabel();
}

}  // namespace

std::shared_ptr<const NamedResources> size_if_undeclared(const NamedResources& size,
                                                         const ResourceTypes& types) {
  const auto fits = [&](const NamedAmount& each) {
    return each.amount == 0 || types.find(each.type);
  };
  return std::ranges::all_of(size, fits) ? nullptr : std::make_shared<const NamedResources>(size);
}

ApplicationContainer granted_container(ApplicationId application, wire::Grant::Reader grant,
                                       std::shared_ptr<const ContainerSpec> spec) {
  return {.container = {.id = {grant.getContainer()},
                        .application = application,
                        .ask = AskId{grant.getAsk()},
                        .execution = from_wire(grant.getExecution()),
                        .granted = time_from_micros(grant.getGrantedAt()),
                        .spec = std::move(spec)},
          .node = Address(ActorKind::node, view(grant.getNode())),
          .node_generation = grant.getNodeGeneration(),
          .node_http_address = grant.getNodeHttpAddress()};
}

ApplicationContainer reported_container(const Address& node, wire::Assignment::Reader assignment,
                                        const ResourceTypes& types, Time now) {
  Container container = assigned_container(
      assignment, std::make_shared<const ContainerSpec>(assigned_spec(assignment, types)));
  if (container.granted == Time{}) container.granted = now;
  return {.container = std::move(container),
          .node = node,
          .node_generation = assignment.getNodeGeneration(),
          .attempt = assignment.getAttempt()};
}

ApplicationContainer stored_container(ApplicationId application, wire::TaskRunRecord::Reader record,
                                      wire::Job::Reader job, const ResourceTypes& types,
                                      ContainerSpecs& specs) {
  const NamedResources size = from_wire(record.getResources());
  return {
      .container = {.id = {record.getId()},
                    .application = application,
                    .ask = AskId{record.getAsk()},
                    .execution = from_wire(record.getExecution()),
                    .granted = time_from_micros(record.getGrantedAt()),
                    .spec = specs.share({.size = types.dense_of_declared(size),
                                         .label = stored_label(record, job),
                                         .priority = record.getPriority(),
                                         .master = record.getMaster()})},
      .node = Address(ActorKind::node, view(record.getNode())),
      .node_generation = record.getNodeGeneration(),
      .node_http_address = record.getNodeHttpAddress(),
      .recorded_size = size_if_undeclared(size, types),
      .index = record.getTaskIndex(),
      .attempt = record.getAttempt(),
      .lost_output = record.getLostOutput(),
      .exit_status = record.getExitStatus(),
      .started = time_unless_zero(record.getStartedAt()),
      .finished = time_unless_zero(record.getFinishedAt()),
      .diagnostics = record.getDiagnostics(),
      .preemption = record.hasPreemption() ? Message::copy_of(record.getPreemption()) : Message()};
}

void write_container_report(const ApplicationContainer& entry, const ResourceTypes& types,
                            wire::ContainerReport::Builder out) {
  write_history(entry, types, out);
  out.setState(entry.finished  ? wire::ContainerState::COMPLETE
               : entry.started ? wire::ContainerState::RUNNING
                               : wire::ContainerState::NEW);
}

void write_launch_assignment(const ApplicationContainer& entry, const ResourceTypes& types,
                             wire::Assignment::Builder out) {
  write_assigned(entry.container, out);
  write_container_size(entry, types, out);
  out.setTaskIndex(entry.index);
  out.setAttempt(entry.attempt);
  out.setNodeGeneration(entry.node_generation);
}

Message container_record(const ApplicationContainer& entry, const ResourceTypes& types) {
  return Message::make<wire::TaskRunRecord>([&](wire::TaskRunRecord::Builder out) {
    write_history(entry, types, out);
    out.setAsk(static_cast<uint32_t>(entry.container.ask));
    out.setNodeGeneration(entry.node_generation);
  });
}

}  // namespace heddle
