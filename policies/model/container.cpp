#include "policies/model/container.h"

#include <absl/hash/hash.h>

#include <bit>

namespace heddle {

size_t ContainerSpecs::ByValue::operator()(const ContainerSpec& spec) const {
  auto folded = static_cast<uint64_t>(spec.unrounded.memory_mb);
  for (const int64_t amount : spec.size.amounts)
    folded = std::rotl(folded, 23) + static_cast<uint64_t>(amount);
  return absl::HashOf(folded, spec.priority, spec.label);
}

std::shared_ptr<const ContainerSpec> ContainerSpecs::share(const ContainerSpec& spec) {
  if (const auto known = specs_.find(spec); known != specs_.end()) return *known;
  // Sweeping each time that the set has doubled costs a constant amount for each new spec.
  if (specs_.size() >= sweep_at_) {
    absl::erase_if(specs_, [](const Shared& each) { return each.use_count() == 1; });
    sweep_at_ = 2 * specs_.size() + 4;
  }
  return *specs_.insert(std::make_shared<const ContainerSpec>(spec)).first;
}

}  // namespace heddle
