#pragma once

#include <memory>

#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/machine.h"
#include "actors/agent/machine_metrics.h"
#include "actors/agent/machine_settings.h"
#include "actors/runtime/host.h"
#include "messages/message.h"
#include "policies/model/ids.h"

namespace heddle {

// This machine's disks and processes. Containers keep running when it is destroyed.
class RealMachine final : public Machine {
 public:
  // Locks the state folder and reads its records. Throws InputError.
  explicit RealMachine(MachineSettings settings);
  ~RealMachine() override;

  // Call it only once. It adopts the containers that an earlier agent left.
  void connect(Host& host, std::string_view node) override;
  // Call this before the host is destroyed. Later requests are dropped.
  void disconnect();

  void request(Message message) override;
  void start(ContainerId id, Message launch, Message shipped_files) override;
  bool usage_drifts() const override { return true; }

  const MachineMetrics& metrics() const;
  const NodeFolders& folders() const;

 private:
  class Parts;
  const std::unique_ptr<Parts> parts_;
};

}  // namespace heddle
