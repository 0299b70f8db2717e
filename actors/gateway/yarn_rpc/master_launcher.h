#pragma once

#include <memory>

#include "actors/manager/environment.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/runtime/host.h"

namespace heddle {

// Starts masters on stock NodeManagers with startContainers, on a thread of its own. It is the real
// side of the port kMasterLauncher.
class MasterLauncher {
 public:
  MasterLauncher(Host& host, const Environment& environment);
  ~MasterLauncher();

 private:
  class Backlog;

  kj::Promise<void> work(kj::AsyncIoProvider& io);

  Host& host_;
  const Environment& environment_;
  std::shared_ptr<Backlog> backlog_;  // The port may outlive this by a call.
  IoThreads thread_;
};

}  // namespace heddle
