#include "actors/agent/containers/launch_script.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "actors/agent/containers/variable_names.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr std::string_view kJavaOpenings =
    "--add-opens=java.base/java.lang=ALL-UNNAMED --add-exports=java.base/sun.net.dns=ALL-UNNAMED "
    "--add-exports=java.base/sun.net.util=ALL-UNNAMED";

// The names after `$`, `${` and `${#`. A false match is harmless: it only constrains the order of
// two exports.
std::vector<std::string> references_in(std::string_view value) {
  std::vector<std::string> names;
  for (size_t at = 0; at < value.size(); ++at) {
    if (value[at] == '\\') {
      ++at;
    } else if (value[at] == '$') {
      const std::string_view rest =
          value.substr(std::min(value.find_first_not_of("{#", at + 1), value.size()));
      names.emplace_back(rest.begin(), std::ranges::find_if_not(rest, is_name_character));
    }
  }
  return names;
}

// Orders variables so that each comes after those that it refers to. A reference that closes a
// cycle is ignored.
Variables in_order_of_references(std::map<std::string, std::string> unplaced) {
  struct Visit {
    std::string name;
    std::string value;
    std::vector<std::string> references;
  };
  Variables ordered;
  std::vector<Visit> path;
  const auto visit = [&](const std::string& name) {
    if (auto found = unplaced.extract(name)) {
      path.push_back({found.key(), found.mapped(), references_in(found.mapped())});
    }
  };
  while (!unplaced.empty() || !path.empty()) {
    if (path.empty()) {
      visit(std::string(unplaced.begin()->first));
    } else if (path.back().references.empty()) {
      ordered.emplace_back(std::move(path.back().name), std::move(path.back().value));
      path.pop_back();
    } else {
      const std::string next = std::move(path.back().references.back());
      path.back().references.pop_back();
      visit(next);
    }
  }
  return ordered;
}

using OwnVariables = std::map<std::string, std::string>;

const std::string* value_in(const Variables& variables, const std::string& name) {
  const auto found = std::ranges::find(variables, name, &Variables::value_type::first);
  return found == variables.end() ? nullptr : &found->second;
}

// As on a NodeManager, `$NAME` in an administrator's value means the container's own variable, or
// else the agent's. Unknown names, and those in `fixed`, are left for the shell to expand.
std::string with_references_replaced(std::string_view value, const OwnVariables& own,
                                     const Variables& defaults, const Variables& fixed) {
  std::string replaced;
  for (size_t mark = value.find('$'); mark != value.npos; mark = value.find('$')) {
    replaced += value.substr(0, mark);
    value.remove_prefix(mark + 1);
    const std::string name(value.begin(), std::ranges::find_if_not(value, is_name_character));
    value.remove_prefix(name.size());
    const std::string* const inherited = value_in(defaults, name);
    const char* const agents = inherited != nullptr ? inherited->c_str() : getenv(name.c_str());
    if (value_in(fixed, name) == nullptr && own.contains(name)) {
      replaced += own.at(name);
    } else {
      replaced += value_in(fixed, name) == nullptr && agents != nullptr ? agents : '$' + name;
    }
  }
  return replaced.append(value);
}

OwnVariables with_administrators_variables(const LaunchContext& context, const Variables& defaults,
                                           const Variables& fixed, const HadoopSettings& settings) {
  OwnVariables given;
  for (const auto& [name, value] : context.environment) given[name] = value;
  OwnVariables all = given;
  for (const auto& [name, value] : settings.imposed) {
    all[name] +=
        (given.contains(name) ? ":" : "") + with_references_replaced(value, given, defaults, fixed);
  }
  if (!settings.forced_path.empty()) {
    std::string& path = all["PATH"];
    path = settings.forced_path + ':' + (path.empty() ? "$PATH" : path);
  }
  return all;
}

std::string with_markers_expanded(const std::string& text, const std::string& log_folder,
                                  const HadoopSettings& settings) {
  const std::string openings(settings.java_has_modules ? kJavaOpenings : "");
  return absl::StrReplaceAll(text, {{"<LOG_DIR>", log_folder},
                                    {"<CPS>", ":"},
                                    {"<ADD_OPENS>", openings},
                                    {"{{", "$"},
                                    {"}}", ""}});
}

std::string literal_export(const std::string& name, const std::string& value) {
  return fmt::format("export {}='{}'\n", name, absl::StrReplaceAll(value, {{"'", "'\\''"}}));
}

}  // namespace

void describe_entry_point(const LaunchContext& context, const Variables& fixed,
                          const std::string& log_folder, const HadoopSettings& settings,
                          RunSpec& spec) {
  for (const auto& [name, value] : with_administrators_variables(context, {}, fixed, settings))
    spec.environment.push_back(name + '=' + with_markers_expanded(value, log_folder, settings));
  for (const auto& [name, value] : fixed) set_variable(spec, name + '=' + value);
  const std::string command = fmt::to_string(fmt::join(context.command, ","));
  spec.arguments = split_list(with_markers_expanded(command, log_folder, settings));
}

std::string make_launch_script(const LaunchContext& context, const Variables& defaults,
                               const Variables& fixed, const std::string& log_folder,
                               const HadoopSettings& settings, bool is_in_image) {
  const auto expanded = [&](const std::string& text) {
    return with_markers_expanded(text, log_folder, settings);
  };
  OwnVariables own = with_administrators_variables(context, defaults, fixed, settings);
  for (auto& [name, value] : own) value = expanded(value);
  for (const auto& [name, value] : fixed) own.erase(name);

  std::string script = "#!/bin/bash\nset -o pipefail -e\nexport JVM_PID=\"$$\"\n";
  for (const auto& [name, value] : defaults) {
    if (is_in_image) script += fmt::format("[ -n \"${}\" ] || ", name);
    script += literal_export(name, value);
  }
  for (const auto& [name, value] : fixed) script += literal_export(name, value);
  if (settings.shares_folders) script += "umask g+rx\n";
  for (const auto& [name, value] : in_order_of_references(std::move(own))) {
    script += fmt::format("export {}=\"{}\"\n", name, value);
  }
  return script + fmt::format("exec /bin/bash -c \"{}\"\n",
                              expanded(fmt::to_string(fmt::join(context.command, " "))));
}

}  // namespace heddle
