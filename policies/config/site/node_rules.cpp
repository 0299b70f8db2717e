#include "policies/config/site/node_rules.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <sstream>

#include "policies/config/files/settings.h"
#include "policies/config/files/xml_file.h"
#include "policies/config/keys/node_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr size_t kMostEntriesNamed = 5;
constexpr size_t kMostScriptArguments = 1000;  // Well within any limit on a command line.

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

// One spelling for each host or address.
std::string listed_form(std::string_view entry) {
  const auto address = address_written_in(entry);
  return address ? address_as_host(*address) : comparable_host(entry);
}

// With or without a port.
bool names_an_address(std::string_view entry) {
  return address_written_in(entry) || address_written_in(entry.substr(0, entry.rfind(':')));
}

// Not a block, a pattern, a URL or a name in quotes.
bool can_name_a_node(std::string_view entry) {
  return names_an_address(entry) || std::ranges::all_of(entry, [](unsigned char letter) {
           return std::isalnum(letter) != 0 ||
                  std::string_view(".-_:").find(static_cast<char>(letter)) !=
                      std::string_view::npos;
         });
}

template <class Hosts>
void warn_of_unmatchable(Settings& settings, std::string_view key, const Hosts& hosts) {
  std::vector<std::string> entries;
  for (const auto& [host, value] : hosts) {
    if (!can_name_a_node(host)) entries.push_back(in_quotes(host));
  }
  if (entries.empty()) return;
  if (const size_t all = entries.size(); all > kMostEntriesNamed) {
    entries.resize(kMostEntriesNamed);
    entries.push_back(fmt::format("and {} more", all - kMostEntriesNamed));
  }
  settings.warn(key, fmt::format(", which lists {}; that matches no node, so list each host's "
                                 "name or address",
                                 fmt::join(entries, ", ")));
}

std::string as_rack(std::string_view name) {
  return name.starts_with('/') ? std::string(name) : fmt::format("/{}", name);
}

TopologyScript read_script(Settings& settings, const Folder& folder, const std::string& name) {
  TopologyScript script{
      name, std::min<size_t>(settings.get(keys::kRackScriptArguments), kMostScriptArguments),
      settings.get(keys::kRackScriptTimeout)};
  if (!folder.has(name)) {
    settings.warn(keys::kRackScript,
                  name.find('/') == std::string::npos
                      ? ", which is not in this folder, so it must be on the manager's PATH"
                      : ", which does not exist, so every node is in /default-rack");
    return script;
  }
  std::error_code unknown;
  script.program = std::filesystem::absolute(folder.resolve(name), unknown);
  using std::filesystem::perms;
  const perms runnable = perms::owner_exec | perms::group_exec | perms::others_exec;
  if ((std::filesystem::status(script.program, unknown).permissions() & runnable) == perms::none) {
    settings.warn(keys::kRackScript,
                  ", which is not executable, so every node is in /default-rack");
  }
  return script;
}

}  // namespace

NodeRules NodeRules::read(Settings& settings, Folder& folder) {
  NodeRules rules;
  rules.included_ = rules.read_host_list(settings, folder, keys::kIncludePath);
  rules.excluded_ = rules.read_host_list(settings, folder, keys::kExcludePath);
  warn_of_unmatchable(settings, keys::kIncludePath, rules.included_.hosts);
  warn_of_unmatchable(settings, keys::kExcludePath, rules.excluded_.hosts);
  rules.read_topology(settings, folder);
  rules.drain_seconds_ = settings.get(keys::kDrainTimeoutSeconds);
  return rules;
}

void NodeRules::skip(Settings& settings) {
  for (const auto key : std::initializer_list<std::string_view>{
           keys::kIncludePath, keys::kExcludePath, keys::kRackMapping, keys::kRackTable,
           keys::kRackScript, keys::kRackScriptArguments, keys::kRackScriptTimeout,
           keys::kDrainTimeoutSeconds}) {
    settings.mark_read(key);
  }
}

NodeRules::HostList NodeRules::read_host_list(Settings& settings, Folder& folder,
                                              const keys::TextKey& key) {
  HostList list{settings.get(key)};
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
    for (const std::string& host : split_list(names)) {
      list.hosts[listed_form(host)] = timeout;
      list.has_addresses = list.has_addresses || names_an_address(host);
    }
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

void NodeRules::read_topology(Settings& settings, Folder& folder) {
  const std::string mapping = simple_class_name(settings.get(keys::kRackMapping));
  const bool wants_table = mapping == "tablemapping";
  if (!mapping.empty() && !wants_table && !mapping.starts_with("scriptbasedmapping")) {
    settings.warn(keys::kRackMapping,
                  fmt::format(", a Java class that Heddle cannot run; racks come "
                              "from {} or {}",
                              keys::kRackScript, keys::kRackTable));
  }
  const auto script = settings.get_if_set(keys::kRackScript);
  const auto table = settings.get_if_set(keys::kRackTable);
  settings.mark_read(keys::kRackScriptArguments);
  settings.mark_read(keys::kRackScriptTimeout);
  if (script && !wants_table) {
    script_ = read_script(settings, folder, *script);
  } else if (table) {
    read_rack_table(settings, folder, *table);
    warn_of_unmatchable(settings, keys::kRackTable, racks_);
  } else if (wants_table) {
    settings.warn(
        keys::kRackMapping,
        fmt::format(", but {} is unset, so every node is in /default-rack", keys::kRackTable));
  }
  if (script && (table || wants_table)) {
    settings.warn(
        wants_table ? keys::kRackScript : keys::kRackTable,
        fmt::format(", which has no effect {} {} is org.apache.hadoop.net.TableMapping",
                    wants_table ? "while" : "beside a script, unless", keys::kRackMapping));
  }
}

void NodeRules::read_rack_table(Settings& settings, Folder& folder, const std::string& file) {
  if (!folder.has(file)) {
    return settings.warn(keys::kRackTable,
                         ", which does not exist, so every node is in /default-rack");
  }
  Place place = Place::of_file(file);
  try {
    for (const auto& words : words_by_line(folder.text(file))) {
      ++place.line;
      if (words.size() == 2) {
        racks_[listed_form(words[0])] = as_rack(words[1]);
        racks_have_addresses_ = racks_have_addresses_ || names_an_address(words[0]);
      } else if (!words.empty()) {
        settings.findings().warn(place, "this line is not a host and a rack, and is ignored");
      }
    }
  } catch (const InputError& error) {
    settings.error(keys::kRackTable, fmt::format(", but {}", error.what()));
  }
}

bool NodeRules::HostList::has_any(const std::vector<std::string>& names) const {
  return std::ranges::any_of(
      names, [this](const std::string& name) { return hosts.contains(listed_form(name)); });
}

std::optional<std::string> NodeRules::refusal(std::string_view host, std::string_view node_name,
                                              const HostAddresses& addresses) const {
  if (included_.hosts.empty() && excluded_.hosts.empty()) return std::nullopt;
  const std::vector<std::string> names = names_of_node(host, node_name, addresses);
  const std::string known_as = addresses.empty()
                                   ? std::string(host)
                                   : fmt::format("{} ({})", host, fmt::join(addresses, ", "));
  if (excluded_.has_any(names)) {
    return fmt::format("{} is listed in {} ({})", known_as, excluded_.file, keys::kExcludePath);
  }
  if (included_.hosts.empty() || included_.has_any(names)) return std::nullopt;
  return fmt::format("{} is not listed in {} ({})", known_as, included_.file, keys::kIncludePath);
}

bool NodeRules::refusal_depends_on_addresses(std::string_view host,
                                             std::string_view node_name) const {
  if (!included_.has_addresses && !excluded_.has_addresses) return false;
  const std::vector<std::string> names = names_of_node(host, node_name, {});
  if (address_written_in(host) || excluded_.has_any(names)) return false;
  const bool included_by_name = included_.hosts.empty() || included_.has_any(names);
  return included_by_name ? excluded_.has_addresses : included_.has_addresses;
}

int64_t NodeRules::drain_seconds(std::string_view host, std::string_view node_name,
                                 std::optional<int64_t> asked,
                                 const HostAddresses& addresses) const {
  std::optional<int64_t> seconds = asked;
  for (const std::string& name : names_of_node(host, node_name, addresses)) {
    const auto listed = excluded_.hosts.find(listed_form(name));
    if (listed != excluded_.hosts.end() && listed->second) seconds = listed->second;
  }
  return seconds.value_or(drain_seconds_);
}

std::string NodeRules::rack(std::string_view host, const HostAddresses& addresses,
                            std::string_view script_rack) const {
  if (script_ && !script_rack.empty()) return as_rack(script_rack);
  // An address comes first, as YARN looks up nothing else.
  for (const std::string& name : names_of_node(host, host, addresses)) {
    if (const auto found = racks_.find(listed_form(name)); found != racks_.end()) {
      return found->second;
    }
  }
  return "/default-rack";
}

}  // namespace heddle
