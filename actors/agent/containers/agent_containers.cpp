#include "actors/agent/containers/agent_containers.h"

#include <fmt/core.h>

#include <numeric>

#include "actors/agent/containers/container_actor.h"
#include "actors/runtime/wire_values.h"
#include "policies/model/container.h"
#include "policies/model/exit_status.h"
#include "policies/model/resource_types.h"

namespace heddle {

AgentContainers::AgentContainers(Context& context, Machine& machine, const AgentSettings& settings)
    : context_(context), machine_(machine), detects_gpus_(settings.detects_gpus) {
  if (detects_gpus_) return;
  gpus_.emplace(amount_of(settings.capacity, kGpuName));
  std::iota(gpus_->begin(), gpus_->end(), 0);
}

void AgentContainers::restore(wire::MachineState::Reader state) {
  for (const uint64_t id : state.getForgotten()) forgotten_.add({id});
  for (const auto application : state.getApplications())
    applications_.insert(from_wire(application));
  for (const auto stored : state.getContainers()) {
    ContainerRecord record = from_wire(stored);
    if (record.launch) applications_.insert(record.application);
    ensure_actor(record);
    containers_.emplace(record.id, std::move(record));
  }
  hand_out_gpus();
}

const ContainerRecord* AgentContainers::update(wire::ContainerRecord::Reader record) {
  ContainerRecord fresh = from_wire(record);
  const auto found = containers_.find(fresh.id);
  if (found == containers_.end() || found->second.application != fresh.application) return nullptr;
  machine_.request(Message::make<wire::AcknowledgeRecord>([&](auto acknowledge) {
    acknowledge.setContainer(fresh.id.value);
    acknowledge.setVersion(fresh.version);
  }));
  ContainerRecord& known = found->second;
  if (fresh.version <= known.version) return nullptr;

  if (fresh.stop_request || fresh.finished()) {
    unconfirmed_stops_.erase(fresh.id);
  } else {
    fresh.stop_request = known.stop_request;
  }
  if (fresh.lacks_gpus()) fresh.gpus = known.gpus;
  if (!known.opportunistic()) fresh.execution = ExecutionType::guaranteed;
  if (fresh.phase != known.phase || known.version == 0) unreported_.insert(fresh.id);
  known = std::move(fresh);
  if (known.finished() && !known.gpus.empty()) hand_out_gpus();
  return &known;
}

std::set<ApplicationId> AgentContainers::launch(const Message& launch, const Message& node_key) {
  std::set<ApplicationId> lacking;
  for (const auto assignment : launch.as<wire::Launch>().getContainers()) {
    ContainerRecord fresh = new_record(assignment);
    if (launch.as<wire::Launch>().hasHadoopContext()) fresh.launch = launch;
    fresh.node_key = node_key;
    const ContainerRecord* record = admit(std::move(fresh), std::nullopt);
    if (record == nullptr || !record->starting() || record->stop_request) continue;
    if (record->launch) applications_.insert(record->application);
    if (assignment.getExecution() == wire::ExecutionType::GUARANTEED) promote(record->id);
    ensure_actor(*record);
    context_.send(record->address(), launch);
    if (!launch.as<wire::Launch>().getShipsFiles()) continue;
    if (const Message shipped_files = shipped_files_.find(record->application, context_.now())) {
      context_.send(record->address(), shipped_files);
    } else if (shipped_files_.should_ask(record->application, context_.now())) {
      lacking.insert(record->application);
    }
  }
  hand_out_gpus();
  return lacking;
}

void AgentContainers::take_shipped_files(const Message& shipped_files) {
  const ApplicationId application = from_wire(shipped_files.as<wire::Shipment>().getApplication());
  shipped_files_.add(application, shipped_files, context_.now());
  for (const auto& [id, record] : containers_) {
    if (record.application == application && record.starting()) {
      context_.send(record.address(), shipped_files);
    }
  }
}

void AgentContainers::stop(ApplicationId application, ContainerId id,
                           const StopRequest& stop_request) {
  ContainerRecord* record = admit(new_record(application, id), stop_request);
  if (record == nullptr || record->finished() || record->stop_request) return;
  record->stop_request = stop_request;
  unconfirmed_stops_.insert(id);
  send_stop(*record);
}

void AgentContainers::stop_all(const StopRequest& stop_request) {
  for (const auto& [id, record] : containers_) {
    if (!record.finished() && !record.stop_request) stop(record.application, id, stop_request);
  }
}

void AgentContainers::promote(ContainerId id) {
  const auto found = containers_.find(id);
  if (found == containers_.end() || !found->second.opportunistic()) return;
  // An evicted container stays opportunistic: its room was never guaranteed while it ran.
  if (found->second.finished() || found->second.stop_request) return;
  found->second.execution = ExecutionType::guaranteed;
  machine_.request(
      Message::make<wire::Promote>([&](auto promote) { promote.setContainers({id.value}); }));
}

void AgentContainers::forget(const std::vector<ContainerId>& ids) {
  std::vector<uint64_t> ended;
  for (const ContainerId id : ids) {
    const auto found = containers_.find(id);
    if (found != containers_.end() && !found->second.finished()) {
      stop(found->second.application, id,
           {exit_status::kAborted, "Stopped because the manager had given it up."});
      continue;
    }
    containers_.erase(id);
    unreported_.erase(id);
    forgotten_.add(id);
    ended.push_back(id.value);
  }
  if (ended.empty()) return;
  machine_.request(Message::make<wire::Forget>(
      [&](auto forget) { forget.setContainers(kj::arrayPtr(ended.data(), ended.size())); }));
}

void AgentContainers::end_application(ApplicationId application) {
  applications_.erase(application);
  machine_.request(Message::make<wire::ApplicationEnded>(
      [&](auto ended) { to_wire(application, ended.initApplication()); }));
}

void AgentContainers::repeat_stops() {
  for (const ContainerId id : unconfirmed_stops_) send_stop(containers_.at(id));
}

std::vector<ContainerId> AgentContainers::finished() const {
  std::vector<ContainerId> ids;
  for (const auto& [id, record] : containers_) {
    if (record.finished()) ids.push_back(id);
  }
  return ids;
}

std::vector<ContainerRecord> AgentContainers::take_unreported() {
  std::vector<ContainerRecord> statuses;
  for (auto& [id, record] : std::exchange(refusals_, {})) statuses.push_back(std::move(record));
  for (const ContainerId id : std::exchange(unreported_, {})) {
    const auto found = containers_.find(id);
    if (found != containers_.end()) statuses.push_back(found->second);
  }
  return statuses;
}

// The container's record, created if need be. Null if the container was forgotten.
ContainerRecord* AgentContainers::admit(ContainerRecord record,
                                        const std::optional<StopRequest>& stop_request) {
  const ContainerId id = record.id;
  if (const auto found = containers_.find(id); found != containers_.end()) {
    if (found->second.version > 0) unreported_.insert(id);
    return &found->second;
  }
  if (forgotten_.contains(id)) {
    record.phase = ContainerPhase::FINISHED;
    record.finished_at = context_.now();
    record.exit_status = stop_request ? stop_request->exit_status : exit_status::kAborted;
    record.diagnostics = "The node has already given this container's outcome, or its turn passed.";
    refusals_.emplace(id, std::move(record));
    return nullptr;
  }
  record.stop_request = stop_request;
  if (!stop_request) record.stop_request = want_of_gpus(record);
  machine_.request(Message::make<wire::AdmitContainer>(
      [&](wire::AdmitContainer::Builder admit) { to_wire(record, admit.initRecord()); }));
  return &containers_.emplace(id, std::move(record)).first->second;
}

void AgentContainers::ensure_actor(const ContainerRecord& record) {
  if (record.finished()) return;
  context_.spawn(record.address(), container_actor(machine_, context_.self(), record));
}

void AgentContainers::send_stop(const ContainerRecord& record) {
  ensure_actor(record);
  context_.send(record.address(), Message::make<wire::EndContainer>([&](auto end) {
                  end.setContainer(record.id.value);
                  to_wire(*record.stop_request, end.initStopRequest());
                }));
}

std::optional<StopRequest> AgentContainers::want_of_gpus(const ContainerRecord& record) const {
  if (!gpus_ || record.gpu_count() <= std::ssize(*gpus_)) return std::nullopt;
  // One that has failed since the grant is no fault of the container's.
  return StopRequest{detects_gpus_ ? exit_status::kAborted : exit_status::kLaunchFailed,
                     fmt::format("The container needs {} of {}, and the node has {}.",
                                 record.gpu_count(), kGpuName, gpus_->size())};
}

void AgentContainers::set_gpus(std::vector<uint32_t> sound) {
  gpus_ = std::move(sound);
  for (const auto& [id, record] : containers_) {
    const auto refusal =
        record.starting() && record.lacks_gpus() ? want_of_gpus(record) : std::nullopt;
    if (refusal) stop(record.application, id, *refusal);
  }
  hand_out_gpus();
}

// A container keeps its GPUs until its last process is gone, so a launch may have to wait for them.
void AgentContainers::hand_out_gpus() {
  if (!gpus_ || gpus_->empty()) return;
  std::set<uint32_t> held;
  for (const auto& [id, record] : containers_) {
    if (!record.finished()) held.insert(record.gpus.begin(), record.gpus.end());
  }
  for (auto& [id, record] : containers_) {
    if (!record.starting() || record.stop_request || !record.lacks_gpus()) continue;
    std::vector<uint32_t> free;
    for (const uint32_t gpu : *gpus_) {
      if (!held.contains(gpu) && std::ssize(free) < record.gpu_count()) free.push_back(gpu);
    }
    if (std::ssize(free) < record.gpu_count()) continue;
    held.insert(free.begin(), free.end());
    record.gpus = free;
    machine_.request(Message::make<wire::GiveGpus>([&, id = id](auto give) {
      give.setContainer(id.value);
      give.setGpus(kj::arrayPtr(free.data(), free.size()));
    }));
  }
}

}  // namespace heddle
