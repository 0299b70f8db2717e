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

// How a container is reported if stopping it is what ends it.
struct Verdict {
  int32_t exit_status = 0;
  std::string diagnostics;
  bool evicted = false;
  bool at_once = false;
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
  Message assignment;  // As granted, with whatever a newer manager has added to it.
  Message launch;      // A Hadoop container's, until its program starts.
  Message node_key;    // The wire::MasterKey behind the call that started it, if a master did.

  std::vector<uint32_t> gpus;
  std::optional<Verdict> verdict;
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
// The same, for one whose assignment never came.
ContainerRecord new_record(ApplicationId application, ContainerId id, uint32_t attempt = 1);

Verdict from_wire(wire::Verdict::Reader verdict);
void to_wire(const Verdict& verdict, wire::Verdict::Builder out);

ContainerRecord from_wire(wire::ContainerRecord::Reader record);
void to_wire(const ContainerRecord& record, wire::ContainerRecord::Builder out);
void to_wire(const ContainerRecord& record, wire::ContainerStatus::Builder out);
Message to_message(const ContainerRecord& record);

}  // namespace heddle
