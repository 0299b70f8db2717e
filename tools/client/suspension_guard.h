#pragma once

#include <kj/io.h>
#include <sys/types.h>

#include "policies/model/ids.h"
#include "tools/client/client_settings.h"

namespace heddle {

// While `heddle run` is suspended, as by Ctrl-Z, keeps its tasks waiting for it so that no output
// is dropped. A stopped process cannot send the reminders, so a child outside its session does. The
// child ends with its parent.
class SuspensionGuard {
 public:
  // It forks, so construct it before any thread or ManagerClient. If the fork fails, it does
  // nothing.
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
