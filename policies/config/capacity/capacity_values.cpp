#include <fmt/core.h>

#include "policies/config/capacity/capacity_queue.h"
#include "policies/config/keys/capacity_keys.h"
#include "policies/config/keys/queue_keys.h"
#include "policies/config/keys/resource_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

using CapacityKey = keys::NamedKey<std::string>;

PortionVector uniform_portions(Portion::Unit unit, Fraction share) {
  PortionVector portions;
  portions.fill({.unit = unit, .share = share});
  return portions;
}

// "25", "25%" or "3w".
Portion parse_relative_portion(std::string_view text) {
  const bool is_weight = text.ends_with('w') || text.ends_with('W');
  const auto number =
      parse_decimal(is_weight || text.ends_with('%') ? text.substr(0, text.size() - 1) : text);
  if (!number) {
    throw InputError("write a percentage (25), a weight (3w) or amounts ([memory=4Gi,vcores=2])");
  }
  const int64_t most = is_weight ? kMaxWeight : 100;
  if (*number < Fraction{} || *number > Fraction::whole(most)) {
    throw InputError(
        fmt::format("a {} must be from 0 to {}", is_weight ? "weight" : "percentage", most));
  }
  if (is_weight) return {.unit = Portion::Unit::weight, .share = *number};
  return {.unit = Portion::Unit::of_parent, .share = {number->billionths / 100}};
}

class CapacityValueReader {
 public:
  CapacityValueReader(Settings& settings, const QueuePlan& plan)
      : settings_(settings), plan_(plan) {}

  std::optional<PortionVector> minimum(const CapacityKey& key) {
    auto portions = read(key, Portion{});
    if (!portions || (*portions)[kMemory] != Portion{}) return portions;
    if (*portions != PortionVector{})
      settings_.warn(key, ", which has no memory, and so guarantees nothing");
    return PortionVector{};
  }

  std::optional<PortionVector> maximum(const CapacityKey& key, const PortionVector& minimum) {
    const auto percent = parse_decimal(settings_.get_if_set(key).value_or("100"));
    if (percent > Fraction::whole(100)) settings_.warn(key, ", and counts as 100");
    if (percent >= Fraction::whole(100) || percent == Fraction::whole(-1)) return std::nullopt;
    const Portion whole{.unit = Portion::Unit::of_parent, .share = Fraction::whole(1)};
    auto portions = read(key, plan_.legacy_capacities ? Portion{} : whole);
    if (!portions) return std::nullopt;
    for (const Portion& portion : *portions) {
      if (portion.unit == Portion::Unit::weight) {
        settings_.error(key, ", but a maximum cannot be a weight");
        return std::nullopt;
      }
    }
    if (std::ranges::count(*portions, whole) == std::ssize(*portions)) return std::nullopt;
    if (!plan_.legacy_capacities) return portions;
    if ((*portions)[kMemory] == Portion{}) {
      settings_.warn(key, ", which has no memory, and so has no effect");
      return std::nullopt;
    }
    const bool absolute = (*portions)[kMemory].unit == Portion::Unit::absolute;
    if (absolute != (minimum[kMemory].unit == Portion::Unit::absolute)) {
      settings_.warn(key,
                     ", which has no effect: in legacy mode a queue's capacity and maximum are "
                     "both absolute, or neither is");
      return std::nullopt;
    }
    if (absolute) warn_of_barred_types(key, *portions);
    return portions;
  }

 private:
  void warn_of_barred_types(const CapacityKey& key, const PortionVector& maximum) {
    const std::string text = lower_case(*settings_.get_if_set(key));
    for (size_t type = kVcores; type < plan_.types.size(); ++type) {
      if (maximum[type].amount > 0 ||
          (type == kVcores && plan_.calculator == Calculator::memory_only) ||
          text.find(lower_case(plan_.types.name(type))) != std::string::npos) {
        continue;
      }
      settings_.warn(key, fmt::format(", which leaves out {}, so the queue can use none",
                                      plan_.types.name(type)));
    }
  }

  std::optional<PortionVector> read(const CapacityKey& key, const Portion& unnamed) {
    const auto text = settings_.get_if_set(key);
    if (!text) return std::nullopt;
    try {
      if (text->starts_with('[')) return parse_vector(key, *text, unnamed);
      const Portion portion = parse_relative_portion(*text);
      return uniform_portions(portion.unit, portion.share);
    } catch (const InputError& error) {
      settings_.error(key, fmt::format(": {}", error.what()));
      return std::nullopt;
    }
  }

  PortionVector parse_vector(const CapacityKey& key, std::string_view text,
                             const Portion& unnamed) {
    if (!text.ends_with(']')) throw InputError("its closing bracket is missing");
    PortionVector portions;
    portions.fill(unnamed);
    for (const std::string& entry : split_list(text.substr(1, text.size() - 2))) {
      const std::vector<std::string> sides = split_list(entry, '=');
      if (sides.size() != 2)
        throw InputError(fmt::format("{} is not TYPE=AMOUNT", in_quotes(entry)));
      const auto type = plan_.types.find(canonical_type_name(sides[0]));
      if (!type) {
        settings_.warn(key, fmt::format(", but {} does not declare {}, so it is dropped",
                                        keys::kResourceTypes, in_quotes(sides[0])));
      } else if (sides[1].find_last_of("%wW") != sides[1].size() - 1) {
        portions[*type] = {.amount = parse_amount(sides[1], plan_.types.unit(*type))};
      } else if (plan_.legacy_capacities) {
        throw InputError(fmt::format("percentages and weights inside brackets need {} set to false",
                                     keys::kLegacyQueueMode));
      } else {
        portions[*type] = parse_relative_portion(sides[1]);
      }
    }
    return portions;
  }

  Settings& settings_;
  const QueuePlan& plan_;
};

void read_root_partition(Settings& settings, const QueueKeys& key_of, const std::string& label,
                         QueueSpec& root) {
  root.partitions[label].minimum = uniform_portions(Portion::Unit::of_parent, Fraction::whole(1));
  for (const keys::TextKey& ending : {keys::kQueueCapacity, keys::kQueueMaximumCapacity}) {
    const auto key = key_of(keys::of_label(label, ending));
    const auto number = parse_decimal(settings.get_if_set(key).value_or("100"));
    if (number == Fraction::whole(100) || number == Fraction::whole(-1)) continue;
    settings.warn(key, ", which has no effect: the root is always the whole partition");
  }
}

}  // namespace

void read_partitions(Settings& settings, const QueuePlan& plan, const QueueKeys& key_of,
                     const QueueSpec* parent, QueueOrigin origin, QueueSpec& queue) {
  const bool flexible = origin == QueueOrigin::flexible_template;
  std::set<std::string> labels{""};
  for (const std::string& prefix : key_of.prefixes()) {
    for (std::string& label : settings.branches(prefix + std::string(keys::kLabelPrefix))) {
      labels.insert(std::move(label));
    }
  }
  if (flexible) {
    for (const auto& [label, configured] : parent->partitions) labels.insert(label);
  }
  CapacityValueReader reader(settings, plan);
  for (const std::string& label : labels) {
    if (parent == nullptr) {
      read_root_partition(settings, key_of, label, queue);
      continue;
    }
    PartitionSettings& configured = queue.partitions[label];
    configured.minimum =
        reader.minimum(key_of(keys::of_label(label, keys::kQueueCapacity)))
            .value_or(flexible ? uniform_portions(Portion::Unit::weight, Fraction::whole(1))
                               : uniform_portions(Portion::Unit::of_parent, {}));
    configured.maximum = reader.maximum(key_of(keys::of_label(label, keys::kQueueMaximumCapacity)),
                                        configured.minimum);
  }
}

}  // namespace heddle
