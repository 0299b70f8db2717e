#include "policies/scheduler/asks/locality.h"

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

void copy_places(const Ask& from, Ask& to) { locality_of(to) = locality_of(from); }

bool is_within_confines(const Ask& ask, const NodeSpec& node) {
  return !is_confined(ask) || find_wanted(ask.hosts, ask.host_counts, node.host) ||
         find_wanted(ask.racks, ask.rack_counts, node.rack);
}

bool stays_within_confines(Ask ask, const NodeSpec& node, std::span<const Node* const> promised) {
  for (const Node* other : promised) count_grant_on(ask, other->spec);
  return is_within_confines(ask, node);
}

Preferences preferences_of(const Nodes& nodes, const Ask& ask) {
  Preferences preferences;
  absl::InlinedVector<const Place*, 4> racks_seen;
  const auto consider_rack = [&](const Place* rack, bool wanted) {
    if (std::ranges::find(racks_seen, rack) != racks_seen.end()) return;
    racks_seen.push_back(rack);
    if (wanted) preferences.racks.push_back(rack);
  };
  for (size_t position = 0; position < ask.racks.size(); ++position) {
    const Place* rack = nodes.find_rack(ask.racks[position]);
    if (rack != nullptr) consider_rack(rack, is_wanted(ask.rack_counts, position));
  }
  for (size_t position = 0; position < ask.hosts.size(); ++position) {
    if (!is_wanted(ask.host_counts, position)) continue;
    const Place* host = nodes.find_host(ask.hosts[position]);
    if (host == nullptr) continue;
    preferences.hosts.push_back(host);
    if (!ask.strict_locality) consider_rack(host->nodes.front()->rack, true);
  }
  return preferences;
}

bool count_grant_on(Ask& ask, const NodeSpec& node) {
  const bool host_done = count_down(ask.hosts, ask.host_counts, node.host);
  const bool rack_done = count_down(ask.racks, ask.rack_counts, node.rack);
  return host_done || rack_done;
}

void count_crossed_grants(const Ledger::Containers& held, Ask& ask, int64_t crossed) {
  if (crossed <= 0 || (ask.host_counts.empty() && ask.rack_counts.empty())) return;
  std::vector<const Allocation*> granted;
  for (const Allocation* container : held) {
    if (container->ask == ask.id) granted.push_back(container);
  }
  if (std::ssize(granted) > crossed) {
    std::ranges::nth_element(granted, granted.begin() + crossed, std::greater{}, &Allocation::id);
    granted.resize(static_cast<size_t>(crossed));
  }
  for (const Allocation* container : granted) count_grant_on(ask, container->on_node->spec);
}

}  // namespace heddle::engine
