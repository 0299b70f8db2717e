#include "policies/scheduler/phrases.h"

#include <fmt/format.h>

#include "policies/config/keys/queue_keys.h"
#include "policies/shares/measure.h"

namespace heddle::engine {

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string amounts(const QueuePlan& plan, const Resources& resources, const Resources& beside) {
  const Resources need = need_of(plan.calculator, resources);
  std::string text = amount(plan, need, kMemory);
  for (size_t type = kVcores; type < plan.types.size(); ++type) {
    if (need[type] != 0 || beside[type] != 0) text += ", " + amount(plan, need, type);
  }
  return text;
}

std::string amount(const QueuePlan& plan, const Resources& resources, size_t type) {
  if (type == kMemory) return describe_memory(resources[type]);
  if (type == kVcores) return counted(resources[type], "vcore");
  const ResourceTypes& types = plan.types;
  return fmt::format("{}{} {}", resources[type], types.unit(type), types.name(type));
}

std::string decimal(Fraction fraction) { return fmt::format("{:g}", fraction.to_double()); }

std::string under_label(const Partition& partition) {
  return partition.label.empty() ? "" : " under label " + partition.label;
}

std::string time_left(Time until, Time now) {
  return fmt::format("{:.1f} s", to_seconds(std::max(until - now, Duration{})));
}

std::string queue_key(const Queue& queue, std::string_view capacity_ending,
                      std::string_view fair_element) {
  const QueueSpec& spec = queue.spec();
  if (spec.state == QueueState::draining) {
    return fmt::format("{} is no longer in the configuration: put it back, or move the application",
                       spec.path);
  }
  const bool is_fair = queue.plan->dialect == Dialect::fair;
  const auto& origins = spec.origins;
  if (const auto own = origins.find(is_fair ? fair_element : capacity_ending); own != origins.end())
    return own->second;
  if (is_fair) return fmt::format("<{}> of {}", fair_element, spec.path);
  const auto prefix = origins.find("");
  return prefix != origins.end() ? prefix->second + std::string(capacity_ending)
                                 : keys::queue_prefix(spec.path).append(capacity_ending);
}

std::string labelled(const Partition& partition, std::string_view ending) {
  return partition.label.empty()
             ? std::string(ending)
             : fmt::format("{}{}.{}", keys::kLabelPrefix, partition.label, ending);
}

}  // namespace heddle::engine
