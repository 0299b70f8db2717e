#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "actors/agent/container_record.h"
#include "actors/agent/images/image_request.h"
#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/machine_settings.h"
#include "actors/agent/machine_thread.h"
#include "actors/agent/supervisor/run_files.h"
#include "actors/runtime/job_thread.h"

namespace heddle {

// Runs containers in OCI images. The engine's `run` command is the program that the supervisor
// watches. Podman's container is below that command, and stays in the container's cgroup. Docker's
// is below its daemon, so that is told the limits, and asked for the processes. Use it only on the
// thread of `loop`.
class Images {
 public:
  Images(const MachineSettings& settings, const NodeFolders& folders, MachineThread& loop);
  // Call it from outside the loop, once that has stopped.
  void stop();

  // Takes over the previous agent's. The engine removes those that are not in `live`.
  void adopt(const std::set<std::string>& live);
  // Turns the spec of a program on the host into one that runs it in the image. Throws
  // std::runtime_error.
  void enclose(const ContainerRecord& record, const Sandbox& sandbox, const ImageRequest& request,
               RunSpec& spec);
  bool holds(const ContainerRecord& record) const {
    return !held_.empty() && held_.contains(record.name());
  }
  // The parent of the container's processes, if that is known and is not its supervisor.
  std::optional<pid_t> parent_outside(const ContainerRecord& record);
  void promote(const ContainerRecord& record);
  // Killing the command does not end Docker's container. This does, and then calls `then`. A repeat
  // does nothing.
  void remove(const ContainerRecord& record, std::function<void()> then);

 private:
  struct Held {
    std::optional<pid_t> first_process;
    bool is_asking = false;
    bool is_leaving = false;
  };

  void remove_until_gone(const std::string& name, int tries, std::function<void()> then);
  // These block. This is true if the engine no longer has it.
  bool try_to_remove(const std::string& name, const std::stop_token& stop) const;
  // What the engine prints, or nothing if it fails.
  std::optional<std::string> run_engine(std::vector<std::string> arguments,
                                        const std::stop_token& stop) const;
  JobThread& thread();

  const MachineSettings& settings_;
  const std::filesystem::path marks_;  // An empty file for each container that the engine may have.
  MachineThread& loop_;
  std::map<std::string, Held> held_;
  std::optional<JobThread> thread_;
};

}  // namespace heddle
