#pragma once

#include <optional>
#include <string>
#include <vector>

#include "actors/runtime/address.h"
#include "messages/internal/machine.capnp.h"
#include "messages/message.h"
#include "policies/model/ids.h"
#include "policies/model/time.h"

namespace heddle {

// An order to stop a container, with the outcome to report if the stop is what ends it.
struct StopRequest {
  int32_t exit_status = 0;
  std::string diagnostics;
  bool evicted = false;
  bool at_once = false;
};

struct ProgramEnd {
  Time at;
  int32_t exit_status = 0;
  std::string diagnostics;
  bool stopped = false;  // It did not end by itself, so the container's stop request applies.
  bool evicted = false;
};

using ContainerPhase = wire::ContainerStatus::Phase;

// All that a node remembers of one container.
struct ContainerRecord {
  ContainerId id;
  ApplicationId application;
  uint32_t attempt = 1;
  uint32_t task_index = 0;
  int64_t memory_mb = 0;
  int64_t vcores = 0;
  int64_t gpu_count = 0;
  bool opportunistic = false;
  Message assignment;  // Kept whole, so that fields unknown to this release are echoed back.
  Message launch;      // Set only for a Hadoop container, and only until its program starts.
  Message node_key;  // If a master started it, the wire::MasterKey that signed that master's token.

  std::vector<uint32_t> gpus;
  std::optional<StopRequest> stop_request;
  ContainerPhase phase = ContainerPhase::STARTING;
  Time started_at{};
  Time finished_at{};
  int32_t exit_status = 0;
  std::string diagnostics;
  bool evicted = false;
  uint64_t version = 0;

  bool starting() const { return phase == ContainerPhase::STARTING; }
  bool running() const { return phase == ContainerPhase::RUNNING; }
  bool finished() const { return phase == ContainerPhase::FINISHED; }
  bool lacks_gpus() const { return std::ssize(gpus) < gpu_count; }
  std::string name() const { return container_name(application, id, attempt); }
  Address address() const { return Address(ActorKind::container, name()); }
};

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
