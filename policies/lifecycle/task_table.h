#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policies/model/container.h"

namespace heddle {

// Which of a job's tasks wait, run and are done, and whether one that ends runs again.
//
//   unopened -> waiting <-> placed -> succeeded | failed
//
// Each group of like tasks has two asks: its own, and one that insists on a guarantee. A task that
// has failed waits under a variant of those, which avoids the nodes where it did. Up to 32 nodes
// have a variant each, and further ones share those, so the number of asks stays small.
class TaskTable {
 public:
  TaskTable() = default;
  TaskTable(const std::vector<uint32_t>& group_sizes, uint32_t retries);

  static size_t group_of(AskId ask) { return static_cast<size_t>(ask) % kVariantStep / 2; }
  static bool insists_on_guarantee(AskId ask) { return static_cast<size_t>(ask) % 2 == 1; }

  // Makes the group's tasks wait for containers, except those that have been placed before.
  void open_group(size_t group);
  // Marks as placed, and returns, the lowest-numbered task that waits under this ask.
  std::optional<uint32_t> place(AskId ask);
  // The same, among those that have not failed on this node.
  std::optional<uint32_t> place_afresh(AskId ask, std::string_view node);
  // Marks that very task as placed. For replaying stored containers, in order.
  void place_task(uint32_t task);
  // Makes the task's retries avoid the node where it has failed. Call it before end().
  void avoid(uint32_t task, std::string_view node);
  void end(uint32_t task, int32_t exit_status, bool started = true);

  int64_t waiting(AskId ask) const;
  std::vector<AskId> waiting_asks() const;
  // The nodes where the ask's tasks failed last, and then those where they failed earlier.
  std::vector<std::string> avoided_nodes(AskId ask) const;
  bool has_grown_asks() const { return !grown_.empty(); }
  // The asks whose tasks have grown in number since the last call.
  absl::btree_set<AskId> take_grown_asks() { return std::exchange(grown_, {}); }

  uint32_t size() const { return static_cast<uint32_t>(tasks_.size()); }
  uint32_t succeeded() const { return succeeded_; }
  uint32_t failed() const { return failed_; }
  bool done() const { return succeeded_ + failed_ == size(); }

 private:
  static constexpr uint32_t kVariants = 32;
  static constexpr uint32_t kVariantStep = uint32_t{1} << 26;

  // How many of an ask's tasks avoid each node. The key is (false for a task's latest failure, the
  // node's number), so the latest failures sort first.
  using Avoidance = absl::btree_map<std::pair<bool, uint32_t>, uint32_t>;

  struct Task {
    uint32_t group = 0;
    uint8_t failures = 0;
    uint8_t evictions = 0;
    uint8_t losses = 0;
    bool placed_before = false;
  };

  AskId ask_of(uint32_t task) const;
  void wait(uint32_t task);
  void count_avoidance(uint32_t task, int32_t sign);

  std::vector<Task> tasks_;
  std::vector<uint32_t> group_starts_;
  uint32_t retries_ = 0;
  absl::btree_map<AskId, absl::btree_set<uint32_t>> waiting_;
  absl::btree_set<AskId> grown_;
  std::map<std::string, uint32_t, std::less<>> node_numbers_;
  std::vector<std::string> node_names_;
  absl::btree_map<uint32_t, std::vector<uint32_t>> failed_on_;  // By task; the latest last.
  absl::btree_map<AskId, Avoidance> avoidance_;
  uint32_t succeeded_ = 0;
  uint32_t failed_ = 0;
};

}  // namespace heddle
