#pragma once

#include <csignal>
#include <mutex>
#include <optional>
#include <string>

#include "actors/runtime/caf/caf_host.h"

namespace heddle {

class Properties;

// A daemon's main thread, which waits until it is time to stop. Make it before any other thread,
// so that all of them leave SIGTERM and SIGINT to it.
class Foreground {
 public:
  Foreground();

  // From heddle.log.* and heddle.faults.enabled; fail_process() leads to fail(). Throws InputError.
  CafHostSettings host_settings(const Properties& site);

  // Ends the wait with a failure, from any thread. An empty reason means that it has been logged
  // already.
  void fail(std::string reason);
  // Returns kExitDone after a signal. After fail(), throws InputError with the reason, or returns
  // kExitFailed if that is empty.
  int wait();
  // The same, or none if `limit` passes first.
  std::optional<int> wait_for(Duration limit);

 private:
  int exit_status();

  sigset_t signals_;
  std::mutex mutex_;
  std::optional<std::string> failure_;
};

}  // namespace heddle
