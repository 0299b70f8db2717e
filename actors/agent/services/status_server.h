#pragma once

#include <memory>

#include "actors/agent/agent_settings.h"
#include "actors/agent/machine_metrics.h"
#include "actors/runtime/host.h"

namespace heddle {

struct AgentWebAddress;

// An agent's web address: /metrics, /healthz and /readyz.
class StatusServer {
 public:
  // Binds. Connections queue until serve(). Throws InputError, naming the key.
  StatusServer(const Properties& site, const AgentWebAddress& address);
  ~StatusServer();

  // HOST:PORT as others reach it, with the port that was really bound.
  std::string address() const;

  // Starts an I/O thread, which uses the arguments until stop().
  void serve(Host& host, const AgentSettings& agent, const MachineMetrics& machine);
  void stop();

 private:
  struct Parts;
  const std::unique_ptr<Parts> parts_;
};

}  // namespace heddle
