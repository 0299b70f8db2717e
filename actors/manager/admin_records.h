#pragma once

#include "actors/manager/environment.h"
#include "actors/manager/store/state_backend.h"
#include "actors/manager/store/store_client.h"

namespace heddle {

struct Drain {
  Time begun;
  Time deadline;  // Time::max() for never.
  std::string asked_by;

  bool operator==(const Drain&) const = default;
};

// What administrators have changed that no file says, and so the store keeps.
struct AdminRecords {
  ByHost<std::string> host_labels;  // By host, or by node.
  ByHost<Drain> drains;             // By host from `heddle drain`, by node from a graceful refresh.
  ByHost<NamedResources> node_sizes;
  std::map<std::string, bool, std::less<>> declared_labels;  // Whether each is exclusive.

  static std::vector<std::string> key_prefixes();
  void load(const StoredEntry& entry);
  // What makes a store that holds `stored` hold these.
  StoreWork changes_from(const AdminRecords& stored) const;
};

// As opposed to a host's.
bool is_node_name(std::string_view name);

// Of the drains that name the node, its host or one of its addresses, the one that ends first.
std::optional<Drain> drain_in_force(const ClusterSettings& settings, std::string_view node,
                                    const HostAddresses& addresses);

// The files, with the records laid over them.
ClusterSettings settings_of(std::shared_ptr<const Configuration> configuration,
                            const AdminRecords& records);
// The same at start-up, before there is a store actor.
ClusterSettings load_settings(std::shared_ptr<const Configuration> configuration,
                              StateBackend& backend);

}  // namespace heddle
