#include <fmt/format.h>

#include "actors/manager/addresses.h"
#include "actors/manager/admin/admin_change.h"
#include "actors/runtime/wire_values.h"
#include "policies/config/keys/node_keys.h"
#include "policies/config/keys/queue_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr size_t kMostDeclaredLabels = 1000;
constexpr size_t kMostLabelledHosts = 100'000;

// Null if there is none.
const QueueSpec* queue_that_names(const QueuePlan& plan, const std::string& label) {
  for (const QueueSpec& queue : plan.tree) {
    if (queue.accessible_labels && std::ranges::count(*queue.accessible_labels, label) > 0) {
      return &queue;
    }
  }
  return nullptr;
}

// The labels that administrators have declared, or given to a host.
std::set<std::string> administered_labels(const AdminRecords& records) {
  std::set<std::string> labels;
  for (const auto& [label, exclusive] : records.declared_labels) labels.insert(label);
  for (const auto& [host, label] : records.host_labels) labels.insert(label);
  labels.erase("");
  return labels;
}

// Labels a host or a node. A host's label replaces those of its nodes; an empty label clears it.
void set_label(AdminChange& change, const std::string& target, const std::string& label) {
  auto& labels = change.records.host_labels;
  labels.erase(target);
  // Erase the labels stored under the target's other names and addresses. A node cleared on a
  // labelled host keeps an empty entry, so that it does not inherit the host's label.
  bool opts_out_of_hosts = is_node_name(target) && labels.contains(host_of(target));
  for (const std::string& node : change.nodes_called(target)) {
    for (const std::string& name : change.names_of(node)) {
      if (is_node_name(name) || !is_node_name(target)) labels.erase(name);
      opts_out_of_hosts = opts_out_of_hosts || labels.contains(name);
    }
  }
  if (!is_node_name(target)) {
    const std::string host = comparable_host(target);
    labels.erase(labels.lower_bound(host + ':'), labels.lower_bound(host + ';'));
  }
  if (!label.empty() || opts_out_of_hosts) labels[target] = label;
  if (labels.size() > kMostLabelledHosts) {
    throw InputError(fmt::format("at most {} hosts and nodes may have a label; clear some first",
                                 kMostLabelledHosts));
  }
}

}  // namespace

void label_host(AdminChange& change, wire::LabelHost::Reader request) {
  const std::string host(view(request.getHost()));
  const std::string label(view(request.getLabel()));
  require_name(host, "host", ".-_:[]");
  if (!label.empty()) require_name(label, "label", "-_");
  if (!change.records.host_labels.contains(host) && (is_node_name(host) || !change.knows(host))) {
    throw InputError(fmt::format(
        "no node is on host {}; name it as `heddle nodes` does, without the port", host));
  }
  set_label(change, host, label);
  change.report("label", label.empty() ? "cleared the label of" : "labelled",
                {label.empty() ? host : host + ' ' + label});
}

void add_labels(AdminChange& change, capnp::List<wire::AdminRequest::Label>::Reader labels) {
  std::vector<std::string> added;
  for (const auto label : labels) {
    const std::string name(view(label.getName()));
    const bool exclusive = label.getExclusive();
    require_name(name, "label", "-_");
    if (exclusive && std::ranges::count(change.configuration->shared_labels, name) > 0) {
      throw InputError(fmt::format("{1} lists {0}; add it as {0}(exclusive=false)", name,
                                   keys::kNonExclusiveLabels));
    }
    if (change.records.declared_labels.emplace(name, exclusive).first->second != exclusive) {
      throw InputError(fmt::format("label {} is {}exclusive; to change that, remove it first", name,
                                   exclusive ? "not " : ""));
    }
    if (change.records.declared_labels.size() > kMostDeclaredLabels) {
      throw InputError(
          fmt::format("a cluster has at most {} labels; remove some first", kMostDeclaredLabels));
    }
    added.push_back(exclusive ? name : name + " (not exclusive)");
  }
  change.report("label", "added the labels", added);
}

void remove_labels(AdminChange& change, const std::vector<std::string>& labels) {
  const std::set<std::string> known = administered_labels(change.records);
  const std::set<std::string> removed(labels.begin(), labels.end());
  for (const std::string& label : removed) {
    if (const QueueSpec* queue = queue_that_names(*change.configuration->plan, label)) {
      throw InputError(
          fmt::format("queue {} uses label {}; take it out of {} and refresh the queues first",
                      queue->path, label, keys::kQueueLabels));
    }
    if (!known.contains(label)) {
      throw InputError(fmt::format("no administrator has added a label {}", in_quotes(label)));
    }
    change.records.declared_labels.erase(label);
  }
  std::erase_if(change.records.host_labels,
                [&](const auto& entry) { return removed.contains(entry.second); });
  change.report("label", "removed the labels", labels);
}

void replace_labels(AdminChange& change, wire::AdminRequest::ReplaceLabels::Reader request) {
  std::set<std::string> known = administered_labels(change.records);
  // A host sorts before its nodes, so a node's own label is applied last and wins.
  std::map<std::string, std::string> labels;
  for (const auto labelling : request.getLabellings()) {
    const std::string target(view(labelling.getTarget()));
    require_name(target, "host or node", ".-_:[]");
    if (request.getKnownNodesOnly() && !change.knows(target)) {
      throw InputError(fmt::format("{} is an unknown node, so no label was replaced", target));
    }
    const std::vector<std::string> given = from_wire(labelling.getLabels());
    if (given.size() > 1) throw InputError(fmt::format("{} can have only one label", target));
    const std::string& label = labels[target] = given.empty() ? "" : given[0];
    if (label.empty() || known.contains(label)) continue;
    if (queue_that_names(*change.configuration->plan, label) == nullptr) {
      throw InputError(
          fmt::format("the cluster has no label {}; add it with -addToClusterNodeLabels first",
                      in_quotes(label)));
    }
    known.insert(label);
  }
  std::vector<std::string> described;
  for (const auto& [target, label] : labels) {
    set_label(change, target, label);
    described.push_back(fmt::format("{}={}", target, label));
  }
  change.report("label", "labelled", described);
}

}  // namespace heddle
