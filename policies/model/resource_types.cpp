#include "policies/model/resource_types.h"

#include <fmt/core.h>

#include "policies/model/input_error.h"

namespace heddle {

std::optional<size_t> ResourceTypes::find(std::string_view name) const {
  for (size_t type = 0; type < types_.size(); ++type) {
    if (types_[type].name == name) return type;
  }
  return std::nullopt;
}

size_t ResourceTypes::declare(std::string_view name, std::string_view unit) {
  if (const auto known = find(name)) return *known;
  if (types_.size() == kMaxResourceTypes) {
    throw InputError(fmt::format(
        "resource type {} is one too many: a cluster can have {}, memory and vcores among them",
        name, kMaxResourceTypes));
  }
  types_.push_back({std::string(name), std::string(unit)});
  return types_.size() - 1;
}

Resources ResourceTypes::dense(const NamedResources& named) const {
  for (const auto& [type, amount] : named) {
    if (!find(type)) {
      throw InputError(fmt::format("the cluster has no resource type {}; types are declared in {}",
                                   type, kResourceTypesKeyName));
    }
    if (amount < 0 || amount > kMaxAmount) {
      throw InputError(fmt::format("{}={} is not between 0 and {}", type, amount, kMaxAmount));
    }
  }
  return dense_of_declared(named);
}

Resources ResourceTypes::dense_of_declared(const NamedResources& named) const {
  Resources resources;
  for (const auto& [name, amount] : named) {
    if (const auto type = find(name)) resources[*type] = std::clamp<int64_t>(amount, 0, kMaxAmount);
  }
  return resources;
}

NamedResources ResourceTypes::named(const Resources& resources) const {
  NamedResources named;
  named.reserve(types_.size());
  for (size_t type = 0; type < types_.size(); ++type) {
    named.push_back({types_[type].name, resources[type]});
  }
  return named;
}

int64_t amount_of(const NamedResources& resources, std::string_view type) {
  const auto found = std::ranges::find(resources, type, &NamedAmount::type);
  return found == resources.end() ? 0 : found->amount;
}

std::string describe_memory(int64_t mebibytes) {
  constexpr std::array kUnits{"MiB", "GiB", "TiB", "PiB"};
  auto amount = static_cast<double>(mebibytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, kUnits[unit]);
}

std::string describe(const NamedResources& resources) {
  const int64_t vcores = amount_of(resources, kVcoresName);
  std::string text =
      fmt::format("{}, {} vcore{}", describe_memory(amount_of(resources, kMemoryName)), vcores,
                  vcores == 1 ? "" : "s");
  for (const auto& [type, amount] : resources) {
    if (type != kMemoryName && type != kVcoresName && amount != 0) {
      text += fmt::format(", {} {}", amount, type);
    }
  }
  return text;
}

}  // namespace heddle
