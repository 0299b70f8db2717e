#include "actors/manager/node/status_wire.h"

#include "actors/manager/container_orders.h"
#include "actors/runtime/wire_values.h"

namespace heddle {

namespace {

// A wire::ContainerStatus and a wire::ContainerChange share these fields.
template <class Builder>
void write_progress(const ContainerStatus& status, Builder out) {
  using WirePhase = wire::ContainerStatus::Phase;
  out.setPhase(status.finished()                                 ? WirePhase::FINISHED
               : status.phase == ContainerStatus::Phase::running ? WirePhase::RUNNING
                                                                 : WirePhase::STARTING);
  out.setEvicted(status.evicted);
  out.setStartedAt(to_micros(status.started_at));
  out.setFinishedAt(to_micros(status.finished_at));
  out.setExitStatus(status.exit_status);
  out.setLostOutput(status.lost_output);
  if (status.diagnostics) out.setDiagnostics(*status.diagnostics);
}

}  // namespace

ContainerStatus read_assignment(wire::Assignment::Reader assignment, const ResourceTypes& types,
                                ContainerSpecs& specs) {
  return {
      .container = assigned_container(assignment, specs.share(assigned_spec(assignment, types))),
      .node_generation = assignment.getNodeGeneration(),
      .attempt = assignment.getAttempt()};
}

ContainerStatus read_status(wire::ContainerStatus::Reader status, const ResourceTypes& types,
                            ContainerSpecs& specs) {
  using Phase = ContainerStatus::Phase;
  using WirePhase = wire::ContainerStatus::Phase;
  ContainerStatus out = read_assignment(status.getAssignment(), types, specs);
  out.phase = status.getPhase() == WirePhase::FINISHED  ? Phase::finished
              : status.getPhase() == WirePhase::RUNNING ? Phase::running
                                                        : Phase::starting;
  out.evicted = status.getEvicted();
  out.started_at = time_from_micros(status.getStartedAt());
  out.finished_at = time_from_micros(status.getFinishedAt());
  out.set_outcome({status.getExitStatus(), status.getDiagnostics(), status.getLostOutput()});
  return out;
}

void write_assignment(const ContainerStatus& status, const ResourceTypes& types,
                      wire::Assignment::Builder out) {
  write_assigned(status.container, out);
  out.setNodeGeneration(status.node_generation);
  out.setAttempt(status.attempt);
  if (!status.container.spec) return;
  write_amounts(status.container.size(), types, out.initResources(types.size()));
}

void write_status(const ContainerStatus& status, const ResourceTypes& types,
                  wire::ContainerStatus::Builder out) {
  write_assignment(status, types, out.initAssignment());
  write_progress(status, out);
}

void write_change(const ContainerStatus& status, wire::ContainerChange::Builder out) {
  out.setContainer(status.container.id.value);
  out.setClusterTimestamp(status.container.application.cluster_timestamp);
  out.setSequence(status.container.application.sequence);
  write_progress(status, out);
}

}  // namespace heddle
