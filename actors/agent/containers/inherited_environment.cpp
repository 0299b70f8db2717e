#include "actors/agent/containers/inherited_environment.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

#include <cstdlib>

#include "actors/agent/containers/variable_names.h"
#include "actors/agent/supervisor/small_files.h"
#include "actors/runtime/script_run.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr Duration kHadoopScriptsWithin = std::chrono::seconds(20);

// The installation of which PROGRAM is bin/PROGRAM. Empty if there is none.
std::filesystem::path home_of(const std::filesystem::path& program,
                              const std::string& search_path) {
  for (const std::string& folder : split_list("/:" + search_path, ':')) {
    std::error_code missing;
    const auto found = std::filesystem::canonical(folder / program, missing);
    if (!missing && access(found.c_str(), X_OK) == 0) return found.parent_path().parent_path();
  }
  return {};
}

}  // namespace

Variables variables_from_hadoop_scripts(const BridgeSettings& settings) {
  const auto given = [&](const char* name, const std::string& usual) {
    const auto found = settings.environment.find(name);
    return found != settings.environment.end() ? found->second : usual;
  };
  const std::string home = given("HADOOP_HOME", home_of(settings.command, given("PATH", "")));
  const std::string scripts = given("HADOOP_LIBEXEC_DIR", home + "/libexec");
  if (access((scripts + "/yarn-config.sh").c_str(), R_OK) != 0) return {};
  std::string output;
  try {
    JvmCommand command = as_bridge_account(
        settings,
        {"/bin/bash", "-c",
         "set -a; HADOOP_LIBEXEC_DIR=$0; . \"$0/yarn-config.sh\" >&2; exec /usr/bin/env -0",
         scripts});
    run_script(
        std::move(command.arguments), kHadoopScriptsWithin, {},
        [&](std::string_view piece) { output += piece; }, std::move(command.environment));
  } catch (const std::runtime_error&) {
    return {};  // The bridge fails in the same way, and says why.
  }
  Variables variables;
  for (const auto variable : absl::StrSplit(output, '\0', absl::SkipEmpty()))
    variables.push_back(absl::StrSplit(variable, absl::MaxSplits('=', 1)));
  return variables;
}

InheritedEnvironment::InheritedEnvironment(const std::filesystem::path& configuration_folder,
                                           const Variables& from_scripts) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const size_t equals = variable.find('=');
    if (equals != variable.npos)
      variables_.emplace(variable.substr(0, equals), variable.substr(equals + 1));
  }
  for (const auto& [name, value] : from_scripts) variables_[name] = value;
  variables_["HADOOP_CONF_DIR"] = std::filesystem::absolute(configuration_folder);
  variables_.emplace("MALLOC_ARENA_MAX", "4");
  if (value_of("JAVA_HOME").empty()) {
    const std::string found = home_of("java", value_of("PATH"));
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
