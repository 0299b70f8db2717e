#include "tools/cli/subcommand.h"

#include <algorithm>

namespace heddle {
namespace {

std::vector<Subcommand>& registry() {
  static std::vector<Subcommand> subcommands;
  return subcommands;
}

}  // namespace

std::vector<std::string> Option::names() const {
  const size_t comma = name.find(',');
  if (comma == std::string::npos) return {name};
  return {name.substr(0, comma), name.substr(comma + 1)};
}

std::vector<Option> own_options(const Subcommand& subcommand) {
  std::vector<Option> options = subcommand.options;
  if (subcommand.prints_data) options.push_back({"--json", "", "Print JSON"});
  return options;
}

std::vector<Option> shared_options() {
  return {
      {"--conf", "DIR", "Configuration folder (default: $HADOOP_CONF_DIR, then the installed one)"},
      {"--set", "KEY=VALUE", "Override a configuration key", false, true}};
}

Registration::Registration(Subcommand subcommand) {
  const auto place = std::ranges::upper_bound(registry(), subcommand.name, {}, &Subcommand::name);
  registry().insert(place, std::move(subcommand));
}

const std::vector<Subcommand>& registered_subcommands() { return registry(); }

}  // namespace heddle
