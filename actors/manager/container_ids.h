#pragma once

#include <algorithm>
#include <vector>

#include "policies/model/ids.h"

namespace heddle {

// The table's container ids, sorted. Containers are kept in hash tables for speed, but hash order
// would make runs irreproducible, so iterate through this wherever order shows.
template <class Table, class Wanted>
std::vector<ContainerId> ids_in_order(const Table& table, Wanted wanted) {
  std::vector<ContainerId> ids;
  for (const auto& [id, entry] : table) {
    if (wanted(entry)) ids.push_back(id);
  }
  std::ranges::sort(ids);
  return ids;
}

template <class Table>
std::vector<ContainerId> ids_in_order(const Table& table) {
  return ids_in_order(table, [](const auto&) { return true; });
}

}  // namespace heddle
