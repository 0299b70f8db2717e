#pragma once

#include <atomic>
#include <thread>

#include "policies/model/ids.h"
#include "tools/client/client_settings.h"

namespace heddle {

// Kills a job at the first SIGINT or SIGTERM; a second one ends this process. It has a thread of
// its own, so it works while the main one is stuck writing to a reader that has paused.
class KillOnSignal {
 public:
  KillOnSignal(const ClientSettings& settings, ApplicationId application);

  // Until this is called, the kill for a signal is held back, since there may be no job to kill
  // yet.
  void job_submitted() { submitted_ = true; }

 private:
  void await_signal(const std::stop_token& stop) const;

  const ClientSettings settings_;
  const ApplicationId application_;
  std::atomic<bool> submitted_ = false;
  std::jthread thread_;
};

}  // namespace heddle
