#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/runtime/address.h"
#include "messages/internal/machine.capnp.h"
#include "messages/message.h"
#include "policies/model/container.h"
#include "policies/model/ids.h"
#include "policies/model/time.h"
#include "policies/node/container_end.h"

namespace heddle {

using ContainerPhase = wire::ContainerStatus::Phase;

// All that an agent remembers of one container. The base is read from its assignment, with two
// differences from the manager's: `node` is not set, and the size has only the types that an agent
// enforces, which are memory, vcores and GPUs.
struct ContainerRecord : Container {
  static constexpr size_t kGpus = 2;  // Their position in the size.

  uint32_t attempt = 1;
  uint32_t task_index = 0;
  Message assignment;  // Kept whole, so that fields unknown to this release are echoed back.
  Message launch;      // Set only for a Hadoop container, and only until its program starts.
  Message node_key;  // If a master started it, the wire::MasterKey that signed that master's token.

  std::vector<uint32_t> gpus;  // The devices' numbers.
  std::optional<StopRequest> stop_request;
  ContainerPhase phase = ContainerPhase::STARTING;
  Time started_at{};
  Time finished_at{};
  int32_t exit_status = 0;
  std::string diagnostics;
  bool evicted = false;
  bool lost_output = false;
  uint64_t version = 0;  // Grows with each change that the machine makes.

  bool opportunistic() const { return execution == ExecutionType::opportunistic; }
  bool starting() const { return phase == ContainerPhase::STARTING; }
  bool running() const { return phase == ContainerPhase::RUNNING; }
  bool finished() const { return phase == ContainerPhase::FINISHED; }
  int64_t gpu_count() const { return size()[kGpus]; }
  bool lacks_gpus() const { return std::ssize(gpus) < gpu_count(); }
  std::string name() const { return container_name(application, id, attempt); }
  Address address() const { return Address(ActorKind::container, name()); }
};

using ContainerRecords = std::map<ContainerId, ContainerRecord>;

// A container that has yet to start.
ContainerRecord new_record(wire::Assignment::Reader assignment);
// The same, for a container whose assignment never came, as when its stop arrives first.
ContainerRecord new_record(ApplicationId application, ContainerId id, uint32_t attempt = 1);

StopRequest from_wire(wire::StopRequest::Reader stop_request);
void to_wire(const StopRequest& stop_request, wire::StopRequest::Builder out);

ContainerRecord from_wire(wire::ContainerRecord::Reader record);
void to_wire(const ContainerRecord& record, wire::ContainerRecord::Builder out);
void to_wire(const ContainerRecord& record, wire::ContainerStatus::Builder out);
Message to_message(const ContainerRecord& record);

}  // namespace heddle
