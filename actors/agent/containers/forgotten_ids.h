#pragma once

#include <set>

#include "policies/model/ids.h"

namespace heddle {

// The ids of containers that must never start again. It keeps the highest ids, and once it is full
// it counts every lower id as forgotten too: better to refuse a very late launch than run one
// twice.
class ForgottenIds {
 public:
  static constexpr size_t kCapacity = 16384;

  void add(ContainerId id) {
    ids_.insert(id);
    if (ids_.size() > kCapacity) ids_.erase(ids_.begin());
  }
  bool contains(ContainerId id) const {
    return ids_.contains(id) || (ids_.size() == kCapacity && id < *ids_.begin());
  }
  void clear() { ids_.clear(); }
  const std::set<ContainerId>& ids() const { return ids_; }

 private:
  std::set<ContainerId> ids_;
};

}  // namespace heddle
