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
  out.setNode(text_of(entry.node->address));
  if (!entry.node->http_address.empty()) out.setNodeHttpAddress(entry.node->http_address);
  out.setExecution(to_wire(container.execution));
  write_container_size(entry, types, out);
  out.setPriority(container.priority());
  out.setMaster(container.master());
  out.setGrantedAt(to_micros(container.granted));
  out.setStartedAt(to_micros(entry.started_at));
  out.setFinishedAt(to_micros(entry.finished_at));
  out.setExitStatus(entry.exit_status);
  out.setLostOutput(entry.lost_output);
  const ContainerNotes& notes = entry.notes();
  out.setDiagnostics(notes.diagnostics);
  if (notes.preemption) out.setPreemption(notes.preemption.as<wire::PreemptionCause>());
}

// Labels are stored with the job. One is needed only for a container that the manager launches.
std::string stored_label(wire::TaskRunRecord::Reader record, wire::Job::Reader job) {
  if (!job.hasGroups() || (record.getAttempt() != 0 && !record.getMaster())) return {};
  const size_t group = record.getMaster() ? 0 : TaskTable::group_of(AskId{record.getAsk()});
  return job.getGroups()[group].getLabel();
}

}  // namespace

const ContainerNotes& ApplicationContainer::notes() const {
  static const ContainerNotes kNone;
  return own_notes ? *own_notes : kNone;
}

ContainerNotes& ApplicationContainer::edit_notes() {
  if (!own_notes) own_notes = std::make_unique<ContainerNotes>();
  return *own_notes;
}

std::shared_ptr<const NamedResources> size_if_undeclared(const NamedResources& size,
                                                         const ResourceTypes& types) {
  const auto fits = [&](const NamedAmount& each) {
    return each.amount == 0 || types.find(each.type);
  };
  return std::ranges::all_of(size, fits) ? nullptr : std::make_shared<const NamedResources>(size);
}

ApplicationContainer granted_container(ApplicationId application, wire::Grant::Reader grant,
                                       const NodeDirectory& nodes,
                                       std::shared_ptr<const ContainerSpec> spec) {
  return {.container = {.id = {grant.getContainer()},
                        .application = application,
                        .ask = AskId{grant.getAsk()},
                        .execution = from_wire(grant.getExecution()),
                        .granted = time_from_micros(grant.getGrantedAt()),
                        .spec = std::move(spec)},
          .node = &nodes[grant.getNode()],
          .node_generation = grant.getNodeGeneration()};
}

ApplicationContainer reported_container(const NodeListing& node,
                                        wire::Assignment::Reader assignment,
                                        const ResourceTypes& types, Time now) {
  Container container = assigned_container(
      assignment, std::make_shared<const ContainerSpec>(assigned_spec(assignment, types)));
  if (container.granted == Time{}) container.granted = now;
  return {.container = std::move(container),
          .node = &node,
          .node_generation = assignment.getNodeGeneration(),
          .attempt = assignment.getAttempt()};
}

Container recorded_container(ApplicationId application, wire::TaskRunRecord::Reader record,
                             wire::Job::Reader job, const ResourceTypes& types,
                             ContainerSpecs& specs) {
  return {.id = {record.getId()},
          .application = application,
          .ask = AskId{record.getAsk()},
          .execution = from_wire(record.getExecution()),
          .granted = time_from_micros(record.getGrantedAt()),
          .spec = specs.share({.size = types.dense_of_declared(from_wire(record.getResources())),
                               .label = stored_label(record, job),
                               .priority = record.getPriority(),
                               .master = record.getMaster()})};
}

ApplicationContainer stored_container(ApplicationId application, wire::TaskRunRecord::Reader record,
                                      wire::Job::Reader job, const ResourceTypes& types,
                                      NodeDirectory& nodes, ContainerSpecs& specs) {
  ApplicationContainer entry{
      .container = recorded_container(application, record, job, types, specs),
      .node = &nodes.list(view(record.getNode()), "", view(record.getNodeHttpAddress())),
      .node_generation = record.getNodeGeneration(),
      .index = record.getTaskIndex(),
      .attempt = record.getAttempt(),
      .started_at = time_from_micros(record.getStartedAt()),
      .finished_at = time_from_micros(record.getFinishedAt()),
      .exit_status = record.getExitStatus(),
      .finished = record.getFinishedAt() != 0,
      .lost_output = record.getLostOutput()};
  if (auto whole = size_if_undeclared(from_wire(record.getResources()), types))
    entry.edit_notes().recorded_size = std::move(whole);
  if (record.getDiagnostics().size() != 0) entry.edit_notes().diagnostics = record.getDiagnostics();
  if (record.hasPreemption())
    entry.edit_notes().preemption = Message::copy_of(record.getPreemption());
  return entry;
}

std::string_view localization_of(const ApplicationContainer& entry) {
  return entry.finished || entry.has_started() ? std::string_view() : entry.notes().localization;
}

Message signal_order(const ApplicationContainer& entry, wire::SignalCommand command,
                     uint8_t number) {
  return Message::make<wire::Signal>([&](wire::Signal::Builder out) {
    out.setContainer(entry.id().value);
    to_wire(entry.container.application, out.initApplication());
    out.setAttempt(entry.attempt);
    out.setCommand(command);
    out.setNumber(number);
  });
}

void write_container_report(const ApplicationContainer& entry, const ResourceTypes& types,
                            wire::ContainerReport::Builder out) {
  write_history(entry, types, out);
  if (entry.notes().diagnostics.empty() && !localization_of(entry).empty())
    out.setDiagnostics(entry.notes().localization);
  out.setState(entry.finished        ? wire::ContainerState::COMPLETE
               : entry.has_started() ? wire::ContainerState::RUNNING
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
