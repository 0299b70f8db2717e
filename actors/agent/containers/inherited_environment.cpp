#include "actors/agent/containers/inherited_environment.h"

#include <unistd.h>

#include <cstdlib>

#include "actors/agent/containers/variable_names.h"
#include "actors/agent/supervisor/run_files.h"
#include "actors/agent/supervisor/small_files.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

std::string java_home_on(const std::string& search_path) {
  for (const std::string& folder : split_list(search_path, ':')) {
    std::error_code missing;
    const auto java = std::filesystem::canonical(std::filesystem::path(folder) / "java", missing);
    if (!missing && access(java.c_str(), X_OK) == 0) return java.parent_path().parent_path();
  }
  return {};
}

}  // namespace

InheritedEnvironment::InheritedEnvironment(const std::filesystem::path& configuration_folder) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const size_t equals = variable.find('=');
    if (equals != variable.npos)
      variables_.emplace(variable.substr(0, equals), variable.substr(equals + 1));
  }
  variables_["HADOOP_CONF_DIR"] = std::filesystem::absolute(configuration_folder);
  variables_.emplace("MALLOC_ARENA_MAX", "4");
  if (value_of("JAVA_HOME").empty()) {
    const std::string found = java_home_on(value_of("PATH"));
    if (!found.empty()) variables_["JAVA_HOME"] = found;
  }
}

Variables InheritedEnvironment::for_containers(std::vector<std::string> whitelist) const {
  whitelist.emplace_back("MALLOC_ARENA_MAX");
  Variables chosen;
  for (const std::string& name : whitelist) {
    const auto found = variables_.find(name);
    if (found != variables_.end() && is_variable_name(name)) chosen.emplace_back(*found);
  }
  return chosen;
}

std::vector<std::string> InheritedEnvironment::whole() const {
  std::vector<std::string> all;
  all.reserve(variables_.size());
  for (const auto& [name, value] : variables_) all.push_back(name + "=" + value);
  return all;
}

std::vector<std::string> InheritedEnvironment::listed(std::vector<std::string> whitelist) const {
  whitelist.insert(whitelist.end(), {"PATH", "JAVA_HOME", "HADOOP_CONF_DIR"});
  RunSpec chosen;
  for (const auto& [name, value] : for_containers(std::move(whitelist))) {
    set_variable(chosen, name + "=" + value);
  }
  return chosen.environment;
}

bool InheritedEnvironment::java_has_modules() const {
  constexpr std::string_view kVersionLine = "JAVA_VERSION=\"";
  const std::string release = read_small_file(value_of("JAVA_HOME") + "/release");
  const size_t line = release.find(kVersionLine);
  return line != release.npos &&
         std::strtol(release.c_str() + line + kVersionLine.size(), nullptr, 10) >= 17;
}

std::string InheritedEnvironment::value_of(const std::string& name) const {
  const auto found = variables_.find(name);
  return found != variables_.end() ? found->second : "";
}

}  // namespace heddle
