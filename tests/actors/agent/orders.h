#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "actors/agent/container_record.h"
#include "policies/node/usage.h"

// The manager's half of the agent's protocol, for tests.
namespace heddle {

inline constexpr ApplicationId kTestApplication{1700000000000, 1};

struct Task {
  uint64_t id = 1;  // The container's id, and its task index.
  int64_t memory_mb = 1024;
  int64_t vcores = 1;
  int64_t gpus = 0;
  bool opportunistic = false;
  bool ships_files = false;
  std::vector<std::string> arguments;
  std::vector<std::string> environment{"PATH=/usr/bin:/bin"};
  std::string folder = "/";
  ApplicationId application = kTestApplication;
};

Message welcome_order(uint64_t cluster, uint64_t epoch, uint64_t nonce, Duration heartbeat);
Message launch_order(const Task& task);
Message stop_order(uint64_t id, int32_t exit_status);
Message promote_order(uint64_t id);
Message forget_order(uint64_t id);
Message application_ended_order(ApplicationId application);
Message shipped_files_order(const std::string& archive);

// What an agent has said.
struct Heard {
  void take(const Message& message);
  bool finished(uint64_t id) const { return status.contains(id) && status.at(id).finished(); }
  bool running(uint64_t id) const { return status.contains(id) && status.at(id).running(); }

  std::map<uint64_t, ContainerRecord> status;
  std::map<uint64_t, Usage> usage;
  Usage node_usage;
  bool under_pressure = false;
  uint64_t instance = 0;
  std::vector<ApplicationId> applications;
  std::set<ApplicationId> asked_after;
  int registers = 0;
  int reports = 0;
  int welcomes_sought = 0;
  int shipped_files_sought = 0;
  Message logs;
};

}  // namespace heddle
