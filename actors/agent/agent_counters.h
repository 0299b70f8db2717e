#pragma once

#include <map>

#include "actors/agent/container_record.h"
#include "messages/internal/agent_status.capnp.h"

namespace heddle {

// What an agent counts for its metrics.
class AgentCounters {
 public:
  AgentCounters();

  void count_registration() { ++registrations_; }
  void count_change(ContainerPhase before, const ContainerRecord& record);

  // Writes these counts, and the number and size of the live containers.
  void write(const ContainerRecords& containers, wire::AgentStatus::Builder out) const;

 private:
  int64_t registrations_ = 0;
  int64_t started_ = 0;
  std::map<std::string, int64_t> ended_;  // By outcome.
};

}  // namespace heddle
