#include "actors/agent/container_record.h"

#include "actors/runtime/wire_values.h"
#include "policies/model/resource_types.h"

namespace heddle {

ContainerRecord new_record(wire::Assignment::Reader assignment) {
  auto spec = std::make_shared<ContainerSpec>();
  for (const auto amount : assignment.getResources()) {
    const std::string_view type = view(amount.getType());
    if (type == kMemoryName) spec->size[kMemory] = amount.getAmount();
    if (type == kVcoresName) spec->size[kVcores] = amount.getAmount();
    if (type == kGpuName) spec->size[ContainerRecord::kGpus] = amount.getAmount();
  }
  spec->label = view(assignment.getLabel());
  spec->priority = assignment.getPriority();
  spec->master = assignment.getMaster();

  const bool opportunistic = assignment.getExecution() == wire::ExecutionType::OPPORTUNISTIC;
  ContainerRecord record{
      {.id = {assignment.getContainer()},
       .application = from_wire(assignment.getApplication()),
       .ask = AskId{assignment.getAsk()},
       .execution = opportunistic ? ExecutionType::opportunistic : ExecutionType::guaranteed,
       .granted = time_from_micros(assignment.getGrantedAt()),
       .spec = std::move(spec)}};
  record.attempt = std::max(1U, assignment.getAttempt());
  record.task_index = assignment.getTaskIndex();
  record.assignment = Message::copy_of(assignment);
  return record;
}

ContainerRecord new_record(ApplicationId application, ContainerId id, uint32_t attempt) {
  ContainerRecord record{
      {.id = id, .application = application, .spec = std::make_shared<ContainerSpec>()}};
  record.attempt = attempt;
  record.assignment = Message::make<wire::Assignment>([&](wire::Assignment::Builder out) {
    out.setContainer(id.value);
    to_wire(application, out.initApplication());
  });
  return record;
}

StopRequest from_wire(wire::StopRequest::Reader stop_request) {
  return {stop_request.getExitStatus(), std::string(view(stop_request.getDiagnostics())),
          stop_request.getEvicted(), stop_request.getAtOnce()};
}

void to_wire(const StopRequest& stop_request, wire::StopRequest::Builder out) {
  out.setExitStatus(stop_request.exit_status);
  out.setDiagnostics(stop_request.diagnostics);
  out.setEvicted(stop_request.evicted);
  out.setAtOnce(stop_request.at_once);
}

ContainerRecord from_wire(wire::ContainerRecord::Reader record) {
  const auto status = record.getStatus();
  ContainerRecord result = new_record(status.getAssignment());
  for (const uint32_t gpu : record.getGpus()) result.gpus.push_back(gpu);
  if (record.hasStopRequest()) result.stop_request = from_wire(record.getStopRequest());
  if (record.hasLaunch()) result.launch = Message::copy_of(record.getLaunch());
  if (record.hasNodeKey()) result.node_key = Message::copy_of(record.getNodeKey());
  result.phase = status.getPhase();
  result.started_at = time_from_micros(status.getStartedAt());
  result.finished_at = time_from_micros(status.getFinishedAt());
  result.exit_status = status.getExitStatus();
  result.diagnostics = view(status.getDiagnostics());
  result.evicted = status.getEvicted();
  result.lost_output = status.getLostOutput();
  result.version = record.getVersion();
  return result;
}

void to_wire(const ContainerRecord& record, wire::ContainerRecord::Builder out) {
  to_wire(record, out.initStatus());
  out.setGpus(kj::arrayPtr(record.gpus.data(), record.gpus.size()));
  if (record.stop_request) to_wire(*record.stop_request, out.initStopRequest());
  out.setVersion(record.version);
  if (record.launch) out.setLaunch(record.launch.as<wire::Launch>());
  if (record.node_key) out.setNodeKey(record.node_key.as<wire::MasterKey>());
}

void to_wire(const ContainerRecord& record, wire::ContainerStatus::Builder out) {
  out.setAssignment(record.assignment.as<wire::Assignment>());
  out.getAssignment().setExecution(record.opportunistic() ? wire::ExecutionType::OPPORTUNISTIC
                                                          : wire::ExecutionType::GUARANTEED);
  out.setPhase(record.phase);
  out.setStartedAt(to_micros(record.started_at));
  out.setFinishedAt(to_micros(record.finished_at));
  out.setExitStatus(record.exit_status);
  if (!record.diagnostics.empty()) out.setDiagnostics(record.diagnostics);
  out.setEvicted(record.evicted);
  out.setLostOutput(record.lost_output);
}

Message to_message(const ContainerRecord& record) {
  return Message::make<wire::ContainerRecord>(
      [&](wire::ContainerRecord::Builder out) { to_wire(record, out); });
}

}  // namespace heddle
