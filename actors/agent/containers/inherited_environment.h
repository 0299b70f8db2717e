#pragma once

#include <map>

#include "actors/agent/machine_settings.h"

namespace heddle {

// The environment that the site's Hadoop scripts give a NodeManager, from hadoop-env.sh and
// yarn-env.sh among others. They run under the bridge's account. Empty if there are none. It
// blocks.
Variables variables_from_hadoop_scripts(const BridgeSettings& settings);

// The agent's own environment, with those variables over it. Even without the scripts, it has
// HADOOP_CONF_DIR, MALLOC_ARENA_MAX, and a JAVA_HOME for the `java` on its PATH.
class InheritedEnvironment {
 public:
  InheritedEnvironment(const std::filesystem::path& configuration_folder,
                       const Variables& from_scripts);

  // The whitelisted variables.
  Variables for_containers(std::vector<std::string> whitelist) const;
  // Whether its Java is 17 or later, which hides its internals unless it is told not to.
  bool java_has_modules() const;

 private:
  std::string value_of(const std::string& name) const;

  std::map<std::string, std::string> variables_;
};

}  // namespace heddle
