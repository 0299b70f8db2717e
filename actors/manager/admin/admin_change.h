#pragma once

#include <set>

#include "actors/manager/admin_records.h"
#include "messages/internal/admin.capnp.h"
#include "messages/public/client.capnp.h"

namespace heddle {

// A draft of the cluster's settings. The functions below edit it, or throw InputError, and then
// the whole draft is dropped. The admin actor commits it, and only then puts it in force.
struct AdminChange {
  std::shared_ptr<const Configuration> configuration;
  AdminRecords records;
  // Those that the manager knows, by name, with their addresses unless those are being looked up.
  std::map<std::string, std::optional<HostAddresses>, std::less<>> nodes;
  std::multimap<std::string, std::string>
      nodes_by_alias;  // By each of names_of(), made comparable.
  std::string user;    // Who asks.
  Time now;

  const char* event_kind = "";
  std::string event;

  void add_node(const std::string& node, std::optional<HostAddresses> addresses);
  HostAddresses addresses_of(const std::string& node) const;
  std::vector<std::string> names_of(const std::string& node) const;
  // Those that have this name, or are on this host, by name or by address.
  std::vector<std::string> nodes_called(std::string_view node_or_host) const;
  bool knows(std::string_view node_or_host) const { return !nodes_called(node_or_host).empty(); }
  // The event reads: the user, `deed`, and the first few names.
  void report(const char* kind, std::string_view deed, const std::vector<std::string>& names);
};

// Throws unless the text has only letters, digits and this punctuation.
void require_name(std::string_view text, std::string_view what, std::string_view punctuation);

// admin_labels.cpp
void label_host(AdminChange& change, wire::LabelHost::Reader request);
void add_labels(AdminChange& change, capnp::List<wire::AdminRequest::Label>::Reader labels);
void remove_labels(AdminChange& change, const std::vector<std::string>& labels);
void replace_labels(AdminChange& change, wire::AdminRequest::ReplaceLabels::Reader request);

// admin_nodes.cpp
void drain_host(AdminChange& change, wire::Drain::Reader request);
void resize_nodes(AdminChange& change, capnp::List<wire::AdminRequest::Size>::Reader sizes);
// Before `next` takes the place of the running lists: nodes that it lets back in stop draining.
void readmit_nodes(AdminChange& change, const NodeRules& next);
// Likewise: nodes that it keeps out begin to drain. A timeout below 0 is never.
void drain_unlisted_nodes(AdminChange& change, const NodeRules& next,
                          std::optional<int64_t> timeout_seconds);
// Ends the wait of each draining node that the lists keep out.
void dismiss_leaving_nodes(AdminChange& change);

}  // namespace heddle
