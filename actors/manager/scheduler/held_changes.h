#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "messages/internal/manager.capnp.h"
#include "messages/message.h"
#include "policies/model/ids.h"

namespace heddle {

// The starts and ends that nodes have reported, on their way to one application.
class HeldChanges {
 public:
  // `node` is the number of the node's listing.
  void add(uint32_t node, wire::ContainerChange::Reader change);
  bool empty() const { return changes_.empty(); }
  // A wire::ContainerChanges. This is empty afterwards.
  Message take();

 private:
  struct Change {
    uint64_t container;
    int64_t started_at;
    int64_t finished_at;
    uint32_t node;
    int32_t exit_status;
    wire::ContainerStatus::Phase phase;
    bool evicted;
    bool lost_output;
  };

  std::vector<Change> changes_;
  std::vector<std::pair<size_t, std::string>> diagnostics_;  // By position. Few have any.
};

}  // namespace heddle
