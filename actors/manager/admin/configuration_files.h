#pragma once

#include <memory>

#include "policies/config/configuration.h"

namespace heddle {

class HostResolver;

// The configuration folder. Calls block, and come from one thread at a time.
class ConfigurationFiles {
 public:
  virtual ~ConfigurationFiles() = default;
  // Resource types already in `types` keep their indexes, so that running amounts stay valid.
  virtual Configuration load(const ResourceTypes& types, OptionalFiles reads) = 0;
  // Whether a watched file has changed since the last load() of the queues, and has stopped
  // changing.
  virtual bool changed() = 0;
};

// Its loads also resolve the names of proxy users' hosts.
std::unique_ptr<ConfigurationFiles> files_on_disk(ConfigurationSource source,
                                                  std::shared_ptr<HostResolver> resolver);

}  // namespace heddle
