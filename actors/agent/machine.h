#pragma once

#include <string_view>

#include "actors/runtime/host.h"
#include "messages/message.h"
#include "policies/model/ids.h"

namespace heddle {

// A node's disk and processes. Calls return at once and take effect in order; the answers are
// messages (messages/internal/machine.capnp). Any thread may call it.
class Machine {
 public:
  virtual ~Machine() = default;

  // From now on, answers go to the actors of the agent `node` on this host.
  virtual void connect(Host& host, std::string_view node) = 0;

  virtual void request(Message message) = 0;
  // Runs the container's program, unless it was started or stopped before. A task's Launch and its
  // shipped files (a wire::Shipment, or null) are never written to the records.
  virtual void start(ContainerId id, Message launch, Message shipped_files) = 0;

  // False if use changes only as containers start and end, so that sampling can rest.
  virtual bool usage_drifts() const = 0;
};

}  // namespace heddle
