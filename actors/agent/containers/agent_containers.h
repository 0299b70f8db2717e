#pragma once

#include <set>

#include "actors/agent/agent_settings.h"
#include "actors/agent/container_record.h"
#include "actors/agent/containers/forgotten_ids.h"
#include "actors/agent/localization/shipped_files_cache.h"
#include "actors/agent/machine.h"
#include "actors/runtime/actor.h"
#include "messages/message.h"
#include "policies/model/ids.h"
#include "policies/node/container_end.h"

namespace heddle {

// The agent actor's table of containers. It admits them, hands out GPUs, keeps an actor for each
// until it ends, and passes the manager's orders on to the machine.
class AgentContainers {
 public:
  AgentContainers(Context& context, Machine& machine, const AgentSettings& settings);

  void restore(wire::MachineState::Reader state);
  // Applies a record from the machine. Returns it if it is newer than the known one, and else null.
  const ContainerRecord* update(wire::ContainerRecord::Reader record);

  // Admits the Launch's containers, and returns the applications whose shipped files must be asked
  // for. `node_key` is null unless a master made the request.
  std::set<ApplicationId> launch(const Message& launch, const Message& node_key = {});
  void take_shipped_files(const Message& shipped_files);
  void stop(ApplicationId application, ContainerId id, const StopRequest& stop_request);
  void stop_all(const StopRequest& stop_request);
  void set_gpus(std::vector<uint32_t> sound);
  void promote(ContainerId id);
  void forget(const std::vector<ContainerId>& ids);
  bool has_forgotten(ContainerId id) const { return forgotten_.contains(id); }
  void clear_forgotten() { forgotten_.clear(); }

  // The applications that the machine keeps files for.
  const std::set<ApplicationId>& applications() const { return applications_; }
  void end_application(ApplicationId application);

  // While this holds, call repeat_stops() now and then.
  bool has_unconfirmed_stops() const { return !unconfirmed_stops_.empty(); }
  void repeat_stops();
  void expire_shipped_files() { shipped_files_.expire(context_.now()); }

  const ContainerRecords& records() const { return containers_; }
  std::vector<ContainerId> finished() const;

  // Statuses that the manager has yet to be told, or has asked to hear again.
  bool has_unreported() const { return !unreported_.empty() || !refusals_.empty(); }
  std::vector<ContainerRecord> take_unreported();
  void report_again(ContainerId id) { unreported_.insert(id); }

 private:
  ContainerRecord* admit(ContainerRecord record, const std::optional<StopRequest>& stop_request);
  void ensure_actor(const ContainerRecord& record);
  void send_stop(const ContainerRecord& record);
  std::optional<StopRequest> want_of_gpus(const ContainerRecord& record) const;
  void hand_out_gpus();

  Context& context_;
  Machine& machine_;
  const bool detects_gpus_;
  std::optional<std::vector<uint32_t>> gpus_;  // The sound ones, once they are known.
  // May be ahead of the machine's records, by stop requests, promotions and GPUs that are not yet
  // saved.
  ContainerRecords containers_;
  ForgottenIds forgotten_;
  std::set<ApplicationId> applications_;
  std::set<ContainerId> unconfirmed_stops_;
  ShippedFilesCache shipped_files_;
  std::set<ContainerId> unreported_;
  ContainerRecords refusals_;  // Answers to orders for forgotten containers, each reported once.
};

}  // namespace heddle
