#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// What a YARN application needs and tolerates, judged by its type and tags. Case is ignored in
// both.
namespace heddle {

struct ApplicationTraits {
  std::string_view type;
  std::span<const std::string> tags;

  // Whether it may get opportunistic containers that it did not ask for. Most masters count an
  // eviction as a failure, so this holds only for `surviving_types` and those that opt in by a tag.
  bool survives_eviction(std::span<const std::string> surviving_types) const;
  bool wants_stock_nodes(std::span<const std::string> stock_types) const;
  // The auxiliary services that its containers will ask for, though its master does not.
  std::vector<std::string> services_of_tasks() const;
};

}  // namespace heddle
