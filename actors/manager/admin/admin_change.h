#pragma once

#include <set>

#include "actors/manager/admin_records.h"
#include "messages/internal/admin.capnp.h"
#include "messages/public/client.capnp.h"

namespace heddle {

// A draft of the cluster's settings, which the functions below edit. If one throws InputError, the
// whole draft is dropped. The admin actor commits a draft before it puts it in force.
struct AdminChange {
  std::shared_ptr<const Configuration> configuration;
  AdminRecords records;
  // The known nodes that the change may concern, by name, with their addresses. Those are nullopt
  // until they have been looked up.
  std::map<std::string, std::optional<HostAddresses>, std::less<>> nodes;
  std::multimap<std::string, std::string>
      nodes_by_alias;  // Keyed by comparable_host() of each alias.
  std::string user;    // Who asks.
  Time now;

  const char* event_kind = "";
  std::string event;

  void add_node(const std::string& node, std::optional<HostAddresses> addresses);
  HostAddresses addresses_of(const std::string& node) const;
  std::vector<std::string> names_of(const std::string& node) const;
  // The nodes that have this name, or are on this host, which may be given by name or by address.
  std::vector<std::string> nodes_called(std::string_view node_or_host) const;
  bool knows(std::string_view node_or_host) const { return !nodes_called(node_or_host).empty(); }
  // Sets the event that will record the change: the user, `deed`, and the first few names.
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
// Cancels the graceful drains of nodes that `next` lets back in. Call before `next` replaces the
// running host lists.
void readmit_nodes(AdminChange& change, const NodeRules& next);
// Starts draining the nodes that `next` excludes. Call before `next` replaces the running host
// lists. A negative timeout means no deadline.
void drain_unlisted_nodes(AdminChange& change, const NodeRules& next,
                          std::optional<int64_t> timeout_seconds);
// Moves the deadline to now for each draining node that the host lists exclude.
void dismiss_leaving_nodes(AdminChange& change);

}  // namespace heddle
