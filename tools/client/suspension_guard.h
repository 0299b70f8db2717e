#pragma once

#include <kj/io.h>
#include <sys/types.h>

#include "policies/model/ids.h"
#include "tools/client/client_settings.h"

namespace heddle {

// Keeps a job's tasks waiting for `run` while it is suspended, as by Ctrl-Z. A stopped process can
// tell nobody that it is still there, so a child outside its session does that, and ends with it.
class SuspensionGuard {
 public:
  // It forks, so make it before any thread or ManagerClient. Where that fails, it does nothing.
  SuspensionGuard(const ClientSettings& settings, uint64_t follower);
  SuspensionGuard(const SuspensionGuard&) = delete;
  SuspensionGuard& operator=(const SuspensionGuard&) = delete;
  ~SuspensionGuard();

  void guard(ApplicationId application) const;

 private:
  kj::AutoCloseFd to_child_;
  pid_t child_ = -1;
};

}  // namespace heddle
