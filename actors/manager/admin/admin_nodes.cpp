#include <fmt/format.h>

#include "actors/manager/addresses.h"
#include "actors/manager/admin/admin_change.h"
#include "actors/runtime/wire_values.h"
#include "policies/config/keys/resource_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

std::optional<std::string> keeps_out(const NodeRules& rules, const AdminChange& change,
                                     const std::string& node) {
  return rules.refusal(host_of(node), node, change.addresses_of(node));
}

// Cancels the drains of the host and its nodes, whichever name or address they were started under.
void cancel_drains(AdminChange& change, const std::string& host) {
  auto& drains = change.records.drains;
  drains.erase(host);
  for (const std::string& node : change.nodes_called(host)) {
    const auto refusal = keeps_out(change.configuration->nodes, change, node);
    if (refusal && drains.contains(node)) {
      throw InputError(fmt::format("{}; change that list, and run `heddle reload`", *refusal));
    }
    for (const std::string& name : change.names_of(node)) drains.erase(name);
  }
}

Time drain_deadline(Time from, Duration timeout) {
  return timeout < Duration::zero() || timeout > Time::max() - from ? Time::max() : from + timeout;
}

}  // namespace

void drain_host(AdminChange& change, wire::Drain::Reader request) {
  const std::string host(view(request.getHost()));
  require_name(host, "host", ".-_:[]");
  auto& drains = change.records.drains;
  if (is_node_name(host) || !(drains.contains(host) || change.knows(host))) {
    throw InputError(fmt::format(
        "no node is on host {}; name it as `heddle nodes` does, without the port", host));
  }
  if (request.getCancel()) {
    cancel_drains(change, host);
    return change.report("drain", "cancelled the drain of", {host});
  }
  const Duration timeout(request.getTimeoutMicros());
  drains[host] = {change.now, drain_deadline(change.now, timeout), change.user};
  change.report("drain", "began to drain", {host});
  if (timeout >= Duration::zero()) {
    change.event += fmt::format(", for at most {:g} s", to_seconds(timeout));
  }
}

void resize_nodes(AdminChange& change, capnp::List<wire::AdminRequest::Size>::Reader sizes) {
  std::vector<std::string> described;
  for (const auto size : sizes) {
    const std::string node(view(size.getNode()));
    if (!change.nodes.contains(node)) {
      throw InputError(fmt::format(
          "{} is an unknown node, so none was resized; name it as `yarn node -list` does",
          in_quotes(node)));
    }
    if (size.getStopsContainers()) {
      throw InputError(
          "Heddle stops no container to fit a node's new size; leave the overcommit timeout out, "
          "or use `heddle drain --timeout`");
    }
    const NamedResources resources = from_wire(size.getResources());
    for (const auto& [type, amount] : resources) {
      if (!change.configuration->plan->types.find(type)) {
        throw InputError(
            fmt::format("{} does not declare {}", keys::kResourceTypes, in_quotes(type)));
      }
      if (amount < 0 || amount > kMaxAmount) {
        throw InputError(fmt::format("a node's {} must be from 0 to {}", type, kMaxAmount));
      }
    }
    change.records.node_sizes[node] = resources;
    described.push_back(fmt::format("{} to {}", node, describe(resources)));
  }
  change.report("node_size", "resized", described);
}

void readmit_nodes(AdminChange& change, const NodeRules& next) {
  std::erase_if(change.records.drains, [&](const auto& entry) {
    const std::string& name = entry.first;
    return is_node_name(name) && !(change.nodes.contains(name) && keeps_out(next, change, name) &&
                                   keeps_out(change.configuration->nodes, change, name));
  });
}

void drain_unlisted_nodes(AdminChange& change, const NodeRules& next,
                          std::optional<int64_t> timeout_seconds) {
  auto& drains = change.records.drains;
  for (const auto& [node, addresses] : change.nodes) {
    // Drain a node whose addresses are not known yet, to be safe: a drain by node name has no
    // effect unless the host lists do exclude the node.
    const bool in_doubt = !addresses && next.refusal_depends_on_addresses(host_of(node), node);
    const bool has_left =
        keeps_out(change.configuration->nodes, change, node) && !drains.contains(node);
    if (!in_doubt && (has_left || !keeps_out(next, change, node))) continue;
    // As in YARN, a second refresh may change the timeout, but it still counts from the first.
    Drain& drain =
        drains.try_emplace(node, Drain{change.now, Time::max(), change.user}).first->second;
    if (drain.deadline <= change.now) continue;
    const std::chrono::seconds timeout(
        next.drain_seconds(host_of(node), node, timeout_seconds, change.addresses_of(node)));
    drain.deadline = drain_deadline(drain.begun, timeout);
  }
}

void dismiss_leaving_nodes(AdminChange& change) {
  std::vector<std::string> dismissed;
  auto& drains = change.records.drains;
  for (const auto& [node, addresses] : change.nodes) {
    const bool drains_now = std::ranges::any_of(
        change.names_of(node), [&](const auto& name) { return drains.contains(name); });
    if (!drains_now || !keeps_out(change.configuration->nodes, change, node)) continue;
    Drain& drain =
        drains.try_emplace(node, Drain{change.now, Time::max(), change.user}).first->second;
    if (drain.deadline <= change.now) continue;
    drain.deadline = change.now;
    drain.asked_by = change.user;
    dismissed.push_back(node);
  }
  change.report("drain", "stopped waiting for", dismissed);
}

}  // namespace heddle
