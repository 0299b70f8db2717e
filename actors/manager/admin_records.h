#pragma once

#include "actors/manager/cluster_settings.h"
#include "actors/manager/store/state_backend.h"
#include "actors/manager/store/store_client.h"

namespace heddle {

struct Drain {
  Time begun;
  Time deadline;  // Time::max() for never.
  std::string asked_by;

  bool operator==(const Drain&) const = default;
};

// Settings that administrators changed by command. No file has them, so they are kept in the store.
struct AdminRecords {
  ByHost<std::string> host_labels;  // By host, or by node.
  ByHost<Drain> drains;             // By host from `heddle drain`, by node from a graceful refresh.
  ByHost<NamedResources> node_sizes;
  std::map<std::string, bool, std::less<>> declared_labels;  // True if the label is exclusive.

  static std::vector<std::string> key_prefixes();
  void load(const StoredEntry& entry);
  // The puts and erases that turn `stored` into these records.
  StoreWork changes_from(const AdminRecords& stored) const;
};

// True for HOST:PORT, and false for a bare host.
bool is_node_name(std::string_view name);

// Of the drains that name the node, its host or one of its addresses, the one that ends first.
std::optional<Drain> drain_in_force(const ClusterSettings& settings, std::string_view node,
                                    const HostAddresses& addresses);
// The capacity that the node declares, with the amounts that an administrator has set in its place.
NamedResources capacity_in_force(const ClusterSettings& settings, std::string_view node,
                                 NamedResources declared);

// Combines the configuration files with the administrators' records, which take precedence.
ClusterSettings settings_of(std::shared_ptr<const Configuration> configuration,
                            const AdminRecords& records);
// Like settings_of(), but reads the records straight from the backend. For start-up, before the
// store actor exists.
ClusterSettings load_settings(std::shared_ptr<const Configuration> configuration,
                              StateBackend& backend);

}  // namespace heddle
