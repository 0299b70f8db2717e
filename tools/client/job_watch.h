#pragma once

#include "policies/model/ids.h"
#include "tools/client/container_log.h"
#include "tools/client/job_console.h"
#include "tools/client/manager_client.h"

namespace heddle {

struct WatchSettings {
  ApplicationId application;
  Duration patience{};  // How long to wait for a manager that is out of reach.
  bool show_output = false;
  LogChoice logs;
  std::optional<uint32_t> only_task;
  std::optional<uint64_t> only_container;
  // Also show progress on a terminal, each failed task's diagnostics, and how a failed job ended.
  // Without it only the output is wanted, so a refusal to show that ends the watch.
  bool narrate = false;
};

struct WatchOutcome {
  bool succeeded = false;
  bool lost_output = false;
  bool found_file = false;  // Some container had the log that was chosen.
};

// Returns when the application has ended, its containers have stopped and their output is shown.
// Throws InputError or OutputClosed.
WatchOutcome watch_job(ManagerClient& client, JobConsole& console, const WatchSettings& settings);

}  // namespace heddle
