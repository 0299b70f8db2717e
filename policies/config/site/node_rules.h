#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policies/config/keys/node_keys.h"
#include "policies/config/site/host_names.h"
#include "policies/model/time.h"

namespace heddle {

class Folder;
class Settings;

// A program that is given hosts' addresses, and prints a rack for each.
struct TopologyScript {
  std::string program;
  size_t most_arguments = keys::kRackScriptArguments.by_default;
  Duration timeout = keys::kRackScriptTimeout.by_default;

  bool operator==(const TopologyScript&) const = default;
};

// What the files say about nodes. Each lookup is pure, ignores case, and matches a node by its name
// or by one of the `addresses` that its name resolves to.
class NodeRules {
 public:
  static NodeRules read(Settings& settings, Folder& folder);
  // Marks these keys as read, for a load that leaves the files out, so that it does not warn that
  // they have no effect.
  static void skip(Settings& settings);

  // A sentence for each host list that is named and absent. That is no error, since a folder may be
  // checked away from its manager; but without the list any host would get in, so no manager may
  // start or reload with these rules.
  const std::vector<std::string>& missing_lists() const { return missing_lists_; }

  // Counts reloads, after each of which names are resolved and the script is run again.
  uint64_t revision() const { return revision_; }
  void replace(const NodeRules& running) { revision_ = running.revision_ + 1; }

  // Why the include and exclude files keep this node out, if they do.
  std::optional<std::string> refusal(std::string_view host, std::string_view node_name,
                                     const HostAddresses& addresses = {}) const;
  // Whether refusal() could change with the addresses that the host resolves to.
  bool refusal_depends_on_addresses(std::string_view host, std::string_view node_name) const;
  // How long an excluded node may drain: its own <timeout>, else `asked`, else the configured
  // timeout. Below 0: for ever.
  int64_t drain_seconds(std::string_view host, std::string_view node_name,
                        std::optional<int64_t> asked, const HostAddresses& addresses = {}) const;

  // None if racks come from the table.
  const std::optional<TopologyScript>& script() const { return script_; }
  // `script_rack` is what the script has said of this host, if anything.
  std::string rack(std::string_view host, const HostAddresses& addresses = {},
                   std::string_view script_rack = {}) const;

  // Whether a list or the table has an address, or there is a script.
  bool uses_addresses() const {
    return included_.has_addresses || excluded_.has_addresses || racks_have_addresses_ || script_;
  }

 private:
  struct HostList {
    std::string file;
    std::map<std::string, std::optional<int64_t>> hosts;  // With each one's <timeout>.
    bool has_addresses = false;

    bool has_any(const std::vector<std::string>& names) const;
  };
  HostList read_host_list(Settings& settings, Folder& folder, const keys::TextKey& key);
  void read_topology(Settings& settings, Folder& folder);
  void read_rack_table(Settings& settings, Folder& folder, const std::string& file);

  HostList included_;  // Empty: every host.
  HostList excluded_;
  std::map<std::string, std::string> racks_;
  bool racks_have_addresses_ = false;
  std::optional<TopologyScript> script_;
  int64_t drain_seconds_ = keys::kDrainTimeoutSeconds.by_default;
  std::vector<std::string> missing_lists_;
  uint64_t revision_ = 1;
};

}  // namespace heddle
