#pragma once

#include "actors/manager/addresses.h"
#include "actors/manager/cluster_settings.h"
#include "actors/manager/epoch.h"
#include "actors/manager/live_keys.h"
#include "actors/runtime/worker.h"
#include "policies/config/site/manager_options.h"

namespace heddle {

class HostResolver;

// What every actor of one manager process is built with.
class Environment {
 public:
  ManagerOptions options;
  Epoch epoch;
  LiveSource<ClusterSettings> live_settings;
  LiveSource<Message> live_keys;
  std::shared_ptr<HostResolver> resolver;  // Null in a simulation, where no name has an address.

  std::shared_ptr<const ClusterSettings> settings() const { return live_settings.get(); }
  uint64_t settings_version() const { return live_settings.version(); }
  std::shared_ptr<const Message> keys() const { return live_keys.get(); }
  bool issued(ApplicationId id) const { return epoch.issued(id); }
};
using EnvironmentPtr = std::shared_ptr<const Environment>;

}  // namespace heddle
