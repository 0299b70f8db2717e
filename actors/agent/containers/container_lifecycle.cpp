#include "actors/agent/containers/container_lifecycle.h"

#include <fmt/core.h>

#include "actors/runtime/wire_values.h"
#include "policies/model/container.h"
#include "policies/model/exit_status.h"

namespace heddle {

ContainerLifecycle::ContainerLifecycle(Platform& platform, NodeRecords records)
    : platform_(platform), records_(std::move(records)) {}

void ContainerLifecycle::handle(const Message& request) {
  switch (request.type()) {
    case kType<wire::GetMachineState>:
      return after_save_.push_back([this] { send_state(); });
    case kType<wire::ManagerMet>:
      return record_manager(request);
    case kType<wire::AdmitContainer>:
      return admit(request.as<wire::AdmitContainer>());
    case kType<wire::GiveGpus>:
      return give_gpus(request.as<wire::GiveGpus>());
    case kType<wire::DescribeContainer>:
      return describe(request.as<wire::DescribeContainer>());
    case kType<wire::AcknowledgeRecord>:
      return acknowledge(request.as<wire::AcknowledgeRecord>());
    case kType<wire::EndContainer>: {
      const auto order = request.as<wire::EndContainer>();
      return end({order.getContainer()}, from_wire(order.getStopRequest()));
    }
    case kType<wire::Promote>:
      for (const uint64_t id : request.as<wire::Promote>().getContainers()) promote({id});
      return;
    case kType<wire::Forget>:
      for (const uint64_t id : request.as<wire::Forget>().getContainers()) forget({id});
      return;
    case kType<wire::ApplicationEnded>:
      // Queued behind earlier starts, which would otherwise create the application's folders again.
      return after_save_.push_back([this, request] {
        platform_.end_application(from_wire(request.as<wire::ApplicationEnded>().getApplication()));
      });
    case kType<wire::MeasureMachine>:
      return platform_.measure();
    case kType<wire::ReadLogs>:
      return platform_.read_logs(request);
    default:
      return;
  }
}

void ContainerLifecycle::start(ContainerId id, Message launch, Message shipped_files) {
  after_save_.emplace_back(
      [this, id, launch = std::move(launch), shipped_files = std::move(shipped_files)] {
        const ContainerRecord* record = unfinished(id);
        if (record == nullptr || !record->starting() || with_platform_.contains(id)) return;
        if (!save_failure_.empty()) {
          return ended(id, {platform_.now(), exit_status::kLaunchFailed,
                            fmt::format("The node cannot record the launch: {}.", save_failure_)});
        }
        with_platform_.insert(id);
        platform_.start_program(*record, launch, shipped_files);
      });
}

void ContainerLifecycle::adopted(ContainerId id) {
  with_platform_.insert(id);
  const ContainerRecord& record = records_.containers.at(id);
  // The last agent may have died between recording the stop request and acting on it.
  if (record.stop_request) platform_.stop_program(record);
}

void ContainerLifecycle::started(ContainerId id, Time at) {
  ContainerRecord* record = unfinished(id);
  if (record == nullptr || record->running()) return;
  record->phase = ContainerPhase::RUNNING;
  record->started_at = at;
  record->launch = {};
  changed(*record);
}

void ContainerLifecycle::ended(ContainerId id, const ProgramEnd& end) {
  with_platform_.erase(id);
  ContainerRecord* record = unfinished(id);
  if (record == nullptr) return;
  const bool as_requested = end.stopped && record->stop_request;
  const StopRequest outcome = as_requested
                                  ? *record->stop_request
                                  : StopRequest{end.exit_status, end.diagnostics, end.evicted};
  record->phase = ContainerPhase::FINISHED;
  record->finished_at = std::max(end.at, record->started_at);
  record->exit_status = outcome.exit_status;
  record->diagnostics = outcome.diagnostics;
  record->evicted = outcome.evicted;
  record->lost_output = end.lost_output && !as_requested;
  record->stop_request.reset();
  record->launch = {};
  changed(*record);
}

void ContainerLifecycle::flush() {
  do {
    if (!unsaved_.empty()) {
      // A failing disk stops launches only: stops and outcomes must still get through.
      save_failure_ = platform_.save(records_, unsaved_).value_or("");
      if (save_failure_.empty()) unsaved_ = {};
    }
    for (const ContainerId id : std::exchange(unannounced_, {})) {
      const auto found = records_.containers.find(id);
      if (found != records_.containers.end()) announce(found->second);
    }
    for (const auto& effect : std::exchange(after_save_, {})) effect();
  } while (!unannounced_.empty() || !after_save_.empty());
}

void ContainerLifecycle::repeat() {
  std::erase_if(final_records_, [this](const ContainerRecord& record) {
    return !platform_.post(record.address(), to_message(record));
  });
  for (const auto& [id, announced_at] : unacknowledged_) {
    if (platform_.now() - announced_at >= kRepeatInterval) unannounced_.insert(id);
  }
}

ContainerRecord* ContainerLifecycle::unfinished(ContainerId id) {
  const auto found = records_.containers.find(id);
  return found == records_.containers.end() || found->second.finished() ? nullptr : &found->second;
}

void ContainerLifecycle::changed(ContainerRecord& record) {
  ++record.version;
  unsaved_.containers.insert(record.id);
  unannounced_.insert(record.id);
}

void ContainerLifecycle::send_state() {
  platform_.post(agent_, Message::make<wire::MachineState>([&](wire::MachineState::Builder state) {
                   state.setInstance(records_.instance);
                   if (records_.manager) {
                     state.initManager().setClusterId(records_.manager->cluster);
                     state.getManager().setEpoch(records_.manager->epoch);
                   }
                   auto containers = state.initContainers(records_.containers.size());
                   for (unsigned i = 0; const auto& [id, record] : records_.containers) {
                     to_wire(record, containers[i++]);
                   }
                   auto forgotten = state.initForgotten(records_.forgotten.ids().size());
                   for (unsigned i = 0; const ContainerId id : records_.forgotten.ids()) {
                     forgotten.set(i++, id.value);
                   }
                   const std::vector<ApplicationId> held = platform_.applications();
                   auto applications = state.initApplications(held.size());
                   for (unsigned i = 0; i < held.size(); ++i) to_wire(held[i], applications[i]);
                 }));
}

void ContainerLifecycle::record_manager(const Message& message) {
  const auto met = message.as<wire::ManagerMet>();
  if (records_.manager && records_.manager->cluster != met.getClusterId()) {
    records_.forgotten.clear();
    unsaved_.forgotten_cleared = true;
  }
  records_.manager = {met.getClusterId(), met.getEpoch()};
  unsaved_.manager = true;
  // It is answered even if the save fails, so that stops and outcomes get through. That is safe:
  // nothing launches until a save succeeds, and that save holds the epoch.
  after_save_.emplace_back([this, message] { platform_.post(agent_, message); });
}

void ContainerLifecycle::admit(wire::AdmitContainer::Reader admit) {
  ContainerRecord record = from_wire(admit.getRecord());
  const ContainerId id = record.id;
  const std::optional<StopRequest> stop_request = std::exchange(record.stop_request, std::nullopt);
  if (records_.forgotten.contains(id)) return;
  const auto [entry, added] = records_.containers.emplace(id, std::move(record));
  if (added) changed(entry->second);
  if (stop_request) end(id, *stop_request);
}

void ContainerLifecycle::give_gpus(wire::GiveGpus::Reader give) {
  ContainerRecord* record = unfinished({give.getContainer()});
  if (record == nullptr || !record->lacks_gpus()) return;
  for (const uint32_t gpu : give.getGpus()) record->gpus.push_back(gpu);
  changed(*record);
}

void ContainerLifecycle::describe(wire::DescribeContainer::Reader describe) {
  const ContainerId id{describe.getContainer()};
  const ApplicationId application = from_wire(describe.getApplication());
  const auto found = records_.containers.find(id);
  if (found != records_.containers.end() && found->second.application == application) {
    unannounced_.insert(id);
    return;
  }
  ContainerRecord gone = new_record(application, id, describe.getAttempt());
  gone.phase = ContainerPhase::FINISHED;
  platform_.post(gone.address(), to_message(gone));
}

void ContainerLifecycle::acknowledge(wire::AcknowledgeRecord::Reader acknowledge) {
  const auto found = records_.containers.find({acknowledge.getContainer()});
  if (found != records_.containers.end() && found->second.version == acknowledge.getVersion()) {
    unacknowledged_.erase(found->first);
  }
}

void ContainerLifecycle::end(ContainerId id, StopRequest stop_request) {
  ContainerRecord* record = unfinished(id);
  if (record == nullptr || record->stop_request) return;
  record->stop_request = std::move(stop_request);
  if (!with_platform_.contains(id)) return ended(id, {.at = platform_.now(), .stopped = true});
  changed(*record);
  after_save_.emplace_back([this, id] {
    if (const ContainerRecord* stopping = unfinished(id)) platform_.stop_program(*stopping);
  });
}

void ContainerLifecycle::promote(ContainerId id) {
  ContainerRecord* record = unfinished(id);
  if (record == nullptr || !record->opportunistic()) return;
  record->execution = ExecutionType::guaranteed;
  changed(*record);
  if (with_platform_.contains(id)) platform_.promote_program(*record);
}

void ContainerLifecycle::forget(ContainerId id) {
  if (unfinished(id) != nullptr) return;
  if (unacknowledged_.erase(id) + unannounced_.erase(id) > 0)
    final_records_.push_back(records_.containers.at(id));
  records_.containers.erase(id);
  records_.forgotten.add(id);
  unsaved_.containers.insert(id);
}

// The record goes through the container's actor while it has one, so that the agent's
// acknowledgement proves that both have seen it.
void ContainerLifecycle::announce(const ContainerRecord& record) {
  unacknowledged_[record.id] = platform_.now();
  const Message message = to_message(record);
  if (!platform_.post(record.address(), message)) platform_.post(agent_, message);
}

}  // namespace heddle
