#include "actors/manager/admin_records.h"

#include <algorithm>

#include "actors/manager/addresses.h"
#include "actors/manager/store/store_keys.h"
#include "actors/runtime/wire_values.h"

namespace heddle {
namespace {

Message admin_record(const std::string& label) {
  return Message::make<wire::HostLabelRecord>([&](auto out) { out.setLabel(label); });
}

Message admin_record(const Drain& drain) {
  return Message::make<wire::DrainRecord>([&](wire::DrainRecord::Builder out) {
    out.setAskedBy(drain.asked_by);
    out.setBegunAt(to_micros(drain.begun));
    if (drain.deadline != Time::max()) out.setDeadline(to_micros(drain.deadline));
  });
}

Message admin_record(const NamedResources& size) {
  return Message::make<wire::NodeSizeRecord>(
      [&](wire::NodeSizeRecord::Builder out) { to_wire(size, out.initResources(size.size())); });
}

Message admin_record(bool exclusive) {
  return Message::make<wire::DeclaredLabelRecord>([&](auto out) { out.setExclusive(exclusive); });
}

template <class Map>
void add_differences(std::string_view kind, const Map& stored, const Map& wanted, StoreWork& work) {
  // The maps treat all spellings of a host as one key but the store does not, so a key whose
  // spelling has changed must be erased too.
  for (const auto& [name, value] : stored) {
    const auto kept = wanted.find(name);
    if (kept != wanted.end() && kept->first == name) continue;
    work.erases.push_back(store_keys::key(kind, name));
  }
  for (const auto& entry : wanted) {
    const auto old = stored.find(entry.first);
    if (old != stored.end() && *old == entry) continue;
    work.puts.emplace_back(store_keys::key(kind, entry.first), admin_record(entry.second));
  }
}

// Copies the declared non-exclusive labels into the plan, since the scheduler reads nothing else.
std::shared_ptr<const Configuration> with_shared_labels(
    std::shared_ptr<const Configuration> configuration, const AdminRecords& records) {
  std::vector<std::string> shared = configuration->shared_labels;
  for (const auto& [label, exclusive] : records.declared_labels) {
    if (!exclusive && std::ranges::count(shared, label) == 0) shared.push_back(label);
  }
  if (shared == configuration->plan->placement.shared_labels) return configuration;
  auto plan = std::make_shared<QueuePlan>(*configuration->plan);
  plan->placement.shared_labels = std::move(shared);
  auto changed = std::make_shared<Configuration>(*configuration);
  changed->plan = std::move(plan);
  return changed;
}

}  // namespace

std::vector<std::string> AdminRecords::key_prefixes() {
  return {std::string(store_keys::kHostLabels), std::string(store_keys::kDrains),
          std::string(store_keys::kNodeSizes), std::string(store_keys::kDeclaredLabels)};
}

void AdminRecords::load(const StoredEntry& entry) {
  const std::string kind = entry.key.substr(0, entry.key.find('/') + 1);
  const std::string name(store_keys::name_in(kind, entry.key));
  if (kind == store_keys::kHostLabels) {
    host_labels[name] =
        view(entry.record<wire::HostLabelRecord>().as<wire::HostLabelRecord>().getLabel());
  } else if (kind == store_keys::kDrains) {
    const Message message = entry.record<wire::DrainRecord>();
    const auto drain = message.as<wire::DrainRecord>();
    drains[name] = {time_from_micros(drain.getBegunAt()),
                    drain.getDeadline() == 0 ? Time::max() : time_from_micros(drain.getDeadline()),
                    drain.getAskedBy()};
  } else if (kind == store_keys::kNodeSizes) {
    node_sizes[name] =
        from_wire(entry.record<wire::NodeSizeRecord>().as<wire::NodeSizeRecord>().getResources());
  } else {
    declared_labels[name] =
        entry.record<wire::DeclaredLabelRecord>().as<wire::DeclaredLabelRecord>().getExclusive();
  }
}

StoreWork AdminRecords::changes_from(const AdminRecords& stored) const {
  StoreWork work;
  add_differences(store_keys::kHostLabels, stored.host_labels, host_labels, work);
  add_differences(store_keys::kDrains, stored.drains, drains, work);
  add_differences(store_keys::kNodeSizes, stored.node_sizes, node_sizes, work);
  add_differences(store_keys::kDeclaredLabels, stored.declared_labels, declared_labels, work);
  return work;
}

bool is_node_name(std::string_view name) {
  return name.find(':') != std::string_view::npos && !name.ends_with(']');
}

std::optional<Drain> drain_in_force(const ClusterSettings& settings, std::string_view node,
                                    const HostAddresses& addresses) {
  std::optional<Drain> first;
  if (settings.drains.empty()) return first;
  for (const std::string& name : names_of_node(host_of(node), node, addresses)) {
    const auto drain = settings.drains.find(name);
    if (drain == settings.drains.end() || (first && first->deadline < drain->second)) continue;
    // The host lists may have let the node back in while the manager was down.
    if (is_node_name(name) &&
        !settings.configuration->nodes.refusal(host_of(node), node, addresses))
      continue;
    first = Drain{.deadline = drain->second, .asked_by = settings.drains_asked_by.at(name)};
  }
  return first;
}

NamedResources capacity_in_force(const ClusterSettings& settings, std::string_view node,
                                 NamedResources declared) {
  const auto size = settings.node_sizes.find(node);
  if (size == settings.node_sizes.end()) return declared;
  for (const NamedAmount& given : size->second) {
    const auto own = std::ranges::find(declared, given.type, &NamedAmount::type);
    if (own == declared.end()) {
      declared.push_back(given);
    } else {
      own->amount = given.amount;
    }
  }
  return declared;
}

ClusterSettings settings_of(std::shared_ptr<const Configuration> configuration,
                            const AdminRecords& records) {
  ClusterSettings settings{.configuration = with_shared_labels(std::move(configuration), records),
                           .host_labels = records.host_labels,
                           .declared_labels = records.declared_labels};
  settings.node_sizes = records.node_sizes;
  for (const auto& from_file : settings.configuration->node_sizes)
    settings.node_sizes.insert(from_file);
  for (const auto& [name, drain] : records.drains) {
    settings.drains[name] = drain.deadline;
    settings.drains_asked_by[name] = drain.asked_by;
  }
  return settings;
}

ClusterSettings load_settings(std::shared_ptr<const Configuration> configuration,
                              StateBackend& backend) {
  AdminRecords records;
  for (const std::string& prefix : AdminRecords::key_prefixes()) {
    for (const StoredEntry& entry : backend.read(prefix)) records.load(entry);
  }
  return settings_of(std::move(configuration), records);
}

}  // namespace heddle
