#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <kj/time.h>

#include <optional>
#include <string>
#include <vector>

namespace heddle::load {

// An application's number and a container's.
using ContainerKey = std::pair<int32_t, int64_t>;

inline ContainerKey key_of(const auto& id) {
  return {id.attempt().application().sequence(), id.id()};
}

// What the nodes and the masters have seen.
struct Tally {
  struct Counts {
    int64_t completed = 0;  // Granted, reported running and complete, and so told to its master.
    int64_t preempted = 0;
    int64_t polls = 0;
    int64_t heartbeats = 0;

    std::optional<kj::TimePoint> first_grant;
    std::vector<float> waits_ms;  // From sending an ask to reading its grant.
  };

  Counts wave;
  // Those whose masters have not yet heard of their end, and whether their nodes have reported it.
  absl::flat_hash_map<ContainerKey, bool> live;
  int64_t asks_waiting = 0;
  int64_t memory_held_mb = 0;
  // On the nodes with no label, as the masters know it.
  int64_t vcores_held = 0;
  absl::node_hash_map<std::string, int64_t> vcores_by_queue;
  int busy_masters = 0;
  int asking_masters = 0;  // Those of them whose withdrawal has not been answered.
};

}  // namespace heddle::load
