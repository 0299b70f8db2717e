#pragma once

#include <map>

#include "actors/agent/machine_settings.h"

namespace heddle {

// The agent's own environment, with what Hadoop's start-up scripts would add to a NodeManager's:
// HADOOP_CONF_DIR, MALLOC_ARENA_MAX, and a JAVA_HOME for the `java` on its PATH.
class InheritedEnvironment {
 public:
  explicit InheritedEnvironment(const std::filesystem::path& configuration_folder);

  // The whitelisted variables.
  Variables for_containers(std::vector<std::string> whitelist) const;
  std::vector<std::string> whole() const;  // NAME=VALUE
  // The same as NAME=VALUE, for a command that runs under another account and must not see the
  // rest.
  std::vector<std::string> listed(std::vector<std::string> whitelist) const;
  // Whether its Java is 17 or later, which hides its internals unless it is told not to.
  bool java_has_modules() const;

 private:
  std::string value_of(const std::string& name) const;

  std::map<std::string, std::string> variables_;
};

}  // namespace heddle
