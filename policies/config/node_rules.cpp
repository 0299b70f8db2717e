#include "policies/config/node_rules.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <sstream>

#include "policies/access_rules.h"
#include "policies/config/host_names.h"
#include "policies/config/settings.h"
#include "policies/config/xml_file.h"
#include "policies/input_error.h"
#include "policies/setting_text.h"

namespace heddle {
namespace {

constexpr std::string_view kIncludeKey = "yarn.resourcemanager.nodes.include-path";
constexpr std::string_view kExcludeKey = "yarn.resourcemanager.nodes.exclude-path";
constexpr std::string_view kRackTableKey = "net.topology.table.file.name";
constexpr std::string_view kDrainTimeoutKey =
    "yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs";

std::optional<int64_t> read_host_timeout(const XmlElement& host, Findings& findings) {
  for (const XmlElement& field : host.children) {
    if (field.name != "timeout" || trimmed(field.text).empty()) continue;
    const auto seconds = parse_integer(trimmed(field.text));
    if (seconds >= INT32_MIN && seconds <= INT32_MAX) return seconds;
    findings.error(field.place, fmt::format("<timeout> is {}, which is not a number of seconds",
                                            in_quotes(field.text)));
  }
  return std::nullopt;
}

// Each line's words, without its comment.
std::vector<std::vector<std::string>> words_by_line(const std::string& text) {
  std::vector<std::vector<std::string>> lines;
  std::istringstream stream(absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}}));
  for (std::string line; std::getline(stream, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    lines.emplace_back();
    for (std::string word; words >> word;) lines.back().push_back(word);
  }
  return lines;
}

}  // namespace

NodeRules NodeRules::read(Settings& settings, Folder& folder) {
  NodeRules rules;
  rules.included_ = rules.read_host_list(settings, folder, kIncludeKey);
  rules.excluded_ = rules.read_host_list(settings, folder, kExcludeKey);
  for (const auto& [key, list] :
       {std::pair(kIncludeKey, &rules.included_), {kExcludeKey, &rules.excluded_}}) {
    const auto address = std::ranges::find_if(list->hosts, [](const auto& entry) {
      return is_address_block(entry.first) && !block_contains("127.0.0.0/8", entry.first);
    });
    if (address == list->hosts.end()) continue;
    settings.warn(
        key, fmt::format(", which lists {}; unlike YARN, Heddle matches a node by the name that it "
                         "gives alone, so list the names of nodes that give one",
                         address->first));
  }
  rules.read_racks(settings, folder);
  rules.drain_seconds_ =
      settings.integer(kDrainTimeoutKey, INT32_MIN, INT32_MAX).value_or(rules.drain_seconds_);
  return rules;
}

void NodeRules::skip(Settings& settings) {
  for (const auto key : {kIncludeKey, kExcludeKey, kRackTableKey, kDrainTimeoutKey}) {
    settings.text(key);
  }
}

NodeRules::HostList NodeRules::read_host_list(Settings& settings, Folder& folder,
                                              std::string_view key) {
  HostList list{settings.text(key).value_or("")};
  if (list.file.empty()) return list;
  if (!folder.has(list.file)) {
    constexpr std::string_view kComplaint =
        ", which does not exist; the manager needs it to start or reload, so create it, even "
        "with no hosts, or remove the key";
    settings.warn(key, kComplaint);
    missing_lists_.push_back(settings.properties().complaint(key, kComplaint));
    return list;
  }
  const auto add = [&list](std::string_view names, std::optional<int64_t> timeout = {}) {
    for (const std::string& host : split_list(names)) list.hosts[comparable_host(host)] = timeout;
  };
  if (lower_case(list.file).ends_with(".xml")) {
    const XmlFile file = read_xml_file(folder, list.file, settings.findings());
    for (const XmlElement& host : file.root.value_or(XmlElement{}).children) {
      const auto timeout = read_host_timeout(host, settings.findings());
      for (const XmlElement& field : host.children) {
        if (field.name == "name") add(field.text, timeout);
      }
    }
    return list;
  }
  try {
    for (const auto& words : words_by_line(folder.text(list.file)))
      std::ranges::for_each(words, add);
  } catch (const InputError& error) {
    settings.error(key, fmt::format(", but {}", error.what()));
  }
  return list;
}

void NodeRules::read_racks(Settings& settings, Folder& folder) {
  const auto file = settings.text(kRackTableKey);
  if (!file) return;
  if (!folder.has(*file)) {
    return settings.warn(kRackTableKey,
                         ", which does not exist, so every node is in /default-rack");
  }
  Place place = Place::of_file(*file);
  try {
    for (const auto& words : words_by_line(folder.text(*file))) {
      ++place.line;
      if (words.size() == 2) {
        racks_[comparable_host(words[0])] = words[1].starts_with('/') ? words[1] : '/' + words[1];
      } else if (!words.empty()) {
        settings.findings().warn(place, "this line is not a host and a rack, and is ignored");
      }
    }
  } catch (const InputError& error) {
    settings.error(kRackTableKey, fmt::format(", but {}", error.what()));
  }
}

std::optional<std::string> NodeRules::refusal(std::string_view host,
                                              std::string_view node_name) const {
  const auto is_in = [&](const HostList& list) {
    return list.hosts.contains(comparable_host(host)) ||
           list.hosts.contains(comparable_host(node_name));
  };
  if (is_in(excluded_)) {
    return fmt::format("{} is listed in {} (yarn.resourcemanager.nodes.exclude-path)", host,
                       excluded_.file);
  }
  if (included_.hosts.empty() || is_in(included_)) return std::nullopt;
  return fmt::format("{} is not listed in {} (yarn.resourcemanager.nodes.include-path)", host,
                     included_.file);
}

int64_t NodeRules::drain_seconds(std::string_view host, std::string_view node_name,
                                 std::optional<int64_t> asked) const {
  for (const std::string_view name : {node_name, host}) {
    const auto listed = excluded_.hosts.find(comparable_host(name));
    if (listed != excluded_.hosts.end() && listed->second) return *listed->second;
  }
  return asked.value_or(drain_seconds_);
}

std::string NodeRules::rack(std::string_view host) const {
  const auto found = racks_.find(comparable_host(host));
  return found == racks_.end() ? "/default-rack" : found->second;
}

}  // namespace heddle
