#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/isolation/supervisor_handle.h"
#include "actors/agent/isolation/supervisor_pool.h"
#include "actors/agent/machine_settings.h"
#include "actors/bridge/bridge_call.h"

namespace heddle {

// The JVM of the auxiliary services. It runs under a supervisor, as a container does, so it
// outlives the agent, and the next one takes it over. Use it on one thread; its methods block.
class ServiceJvm {
 public:
  ServiceJvm(const MachineSettings& settings, const NodeFolders& folders, std::stop_token stop);

  bool is_running();
  // Takes over an earlier agent's JVM if that has today's settings, and else starts one, with its
  // state in one of `usable_roots`. Throws std::runtime_error.
  void start(const std::vector<std::filesystem::path>& usable_roots);
  void end();
  // Throws std::runtime_error. A JVM that does not answer is ended.
  void call(const BridgeRow& request, const std::function<void(const BridgeRow&)>& take = {});

  const std::filesystem::path& logs() const { return logs_; }

 private:
  std::string fingerprint() const;
  bool adopt();
  void spawn(const std::filesystem::path& folder);
  void await_port();
  void save_address() const;

  const AuxiliarySettings& auxiliary_;
  BridgeSettings settings_;
  const std::stop_token stop_;
  const std::filesystem::path run_folder_;
  const std::filesystem::path logs_;
  SupervisorPool supervisors_;
  std::optional<SupervisorHandle> supervisor_;
  BridgeAddress address_;
};

}  // namespace heddle
