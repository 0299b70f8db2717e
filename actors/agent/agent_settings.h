#pragma once

#include <string>

#include "policies/model/resource_types.h"
#include "policies/node/settings.h"

namespace heddle {

class Properties;

// Throws InputError, naming the key.
UsageSettings read_usage_settings(const Properties& site);

struct AgentSettings {
  std::string name;  // host:port
  NamedResources capacity;
  std::string label;
  UsageSettings usage;
  std::string http_address;
  std::string version;
  bool detects_gpus = false;  // The machine then says which it has, and `capacity` follows.
};

}  // namespace heddle
