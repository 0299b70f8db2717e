#include "policies/scheduler/explain/phrases.h"

#include <fmt/format.h>

namespace heddle::engine {

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string amounts(const Cluster& cluster, const Resources& resources, const Resources& beside) {
  const Resources need = cluster.need(resources);
  std::string text = amount(cluster, need, kMemory);
  for (size_t type = kVcores; type < cluster.plan->types.size(); ++type) {
    if (need[type] != 0 || beside[type] != 0) text += ", " + amount(cluster, need, type);
  }
  return text;
}

std::string amount(const Cluster& cluster, const Resources& resources, size_t type) {
  if (type == kMemory) return describe_memory(resources[type]);
  if (type == kVcores) return counted(resources[type], "vcore");
  const ResourceTypes& types = cluster.plan->types;
  return fmt::format("{}{} {}", resources[type], types.unit(type), types.name(type));
}

std::string decimal(Fraction fraction) { return fmt::format("{:g}", fraction.to_double()); }

std::string under_label(const Partition& partition) {
  return partition.label.empty() ? "" : " under label " + partition.label;
}

std::string time_left(Time until, Time now) {
  return fmt::format("{:.1f} s", to_seconds(std::max(until - now, Duration{})));
}

std::string queue_key(const Cluster& cluster, const Queue& queue, std::string_view capacity_ending,
                      std::string_view fair_element) {
  const QueueSpec& spec = cluster.spec(queue);
  if (spec.state == QueueState::draining) {
    return fmt::format("{} is no longer in the configuration: put it back, or move the application",
                       spec.path);
  }
  const bool is_fair = cluster.plan->dialect == Dialect::fair;
  const auto& origins = spec.origins;
  if (const auto own = origins.find(is_fair ? fair_element : capacity_ending); own != origins.end())
    return own->second;
  if (is_fair) return fmt::format("<{}> of {}", fair_element, spec.path);
  const auto prefix = origins.find("");
  return prefix != origins.end()
             ? prefix->second + std::string(capacity_ending)
             : fmt::format("yarn.scheduler.capacity.{}.{}", spec.path, capacity_ending);
}

std::string labelled(const Partition& partition, std::string_view ending) {
  return partition.label.empty()
             ? std::string(ending)
             : fmt::format("accessible-node-labels.{}.{}", partition.label, ending);
}

}  // namespace heddle::engine
