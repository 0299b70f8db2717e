#include "policies/scheduler/placement/locality.h"

namespace heddle::engine {
namespace {

bool is_wanted(const std::vector<int64_t>& counts, size_t position) {
  return position >= counts.size() || counts[position] > 0;
}

std::optional<size_t> find_wanted(const std::vector<std::string>& names,
                                  const std::vector<int64_t>& counts, const std::string& name) {
  for (size_t position = 0; position < names.size(); ++position) {
    if (is_wanted(counts, position) && names[position] == name) return position;
  }
  return std::nullopt;
}

bool count_down(const std::vector<std::string>& names, std::vector<int64_t>& counts,
                const std::string& name) {
  if (counts.empty()) return false;
  const std::optional<size_t> position = find_wanted(names, counts, name);
  return position && *position < counts.size() && --counts[*position] == 0;
}

template <class AnyAsk>
auto locality_of(AnyAsk& ask) {
  return std::tie(ask.hosts, ask.racks, ask.strict_locality, ask.host_counts, ask.rack_counts);
}

}  // namespace

bool has_same_places(const Ask& left, const Ask& right) {
  return locality_of(left) == locality_of(right);
}

bool is_within_confines(const Ask& ask, const NodeSpec& node) {
  return !is_confined(ask) || find_wanted(ask.hosts, ask.host_counts, node.host) ||
         find_wanted(ask.racks, ask.rack_counts, node.rack);
}

bool stays_within_confines(Ask ask, const NodeSpec& node, std::span<const Node* const> promised) {
  for (const Node* other : promised) count_grant_on(ask, other->spec);
  return is_within_confines(ask, node);
}

Preferences preferences_of(Cluster& cluster, const Ask& ask) {
  Preferences preferences;
  absl::InlinedVector<const Place*, 4> racks_seen;
  const auto consider_rack = [&](Place* rack, bool wanted) {
    if (std::ranges::find(racks_seen, rack) != racks_seen.end()) return;
    racks_seen.push_back(rack);
    if (wanted) preferences.racks.push_back(rack);
  };
  for (size_t position = 0; position < ask.racks.size(); ++position) {
    const auto rack = cluster.racks.find(ask.racks[position]);
    if (rack == cluster.racks.end()) continue;
    consider_rack(&rack->second, is_wanted(ask.rack_counts, position));
  }
  for (size_t position = 0; position < ask.hosts.size(); ++position) {
    if (!is_wanted(ask.host_counts, position)) continue;
    const auto host = cluster.hosts.find(ask.hosts[position]);
    if (host == cluster.hosts.end()) continue;
    preferences.hosts.push_back(&host->second);
    if (!ask.strict_locality) consider_rack(host->second.nodes.front()->rack, true);
  }
  return preferences;
}

bool count_grant_on(Ask& ask, const NodeSpec& node) {
  const bool host_done = count_down(ask.hosts, ask.host_counts, node.host);
  const bool rack_done = count_down(ask.racks, ask.rack_counts, node.rack);
  return host_done || rack_done;
}

void count_crossed_grants(const Application& application, Ask& ask, int64_t crossed) {
  if (crossed <= 0 || (ask.host_counts.empty() && ask.rack_counts.empty())) return;
  std::vector<const Allocation*> granted;
  for (const Allocation* container : application.containers) {
    if (container->ask == ask.id) granted.push_back(container);
  }
  if (std::ssize(granted) > crossed) {
    std::ranges::nth_element(granted, granted.begin() + crossed, std::greater{}, &Allocation::id);
    granted.resize(static_cast<size_t>(crossed));
  }
  for (const Allocation* container : granted) count_grant_on(ask, container->node->spec);
}

bool adopt_locality(Demand& demand, const Ask& sent) {
  if (!names_places(sent) && !names_places(demand.ask)) return false;
  Ask current = sent;
  count_crossed_grants(*demand.application, current, demand.ask.grants_seen - sent.grants_seen);
  if (has_same_places(current, demand.ask)) return false;
  locality_of(demand.ask) = locality_of(current);
  return true;
}

}  // namespace heddle::engine
