#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "policies/model/time.h"

namespace heddle {

// Finds the nodes on which one job's tasks fail while they do well elsewhere.
//
// A node is avoided once it has more failures in a row than the job's own rate of failure would
// explain. None is avoided while the job fails everywhere, as the fault is then the job's.
class FailingNodes {
 public:
  // A node is tried again this long after its last failure, as it may have been mended.
  static constexpr Duration kAvoidedFor = std::chrono::minutes(10);

  void placed(std::string_view node);
  void succeeded(std::string_view node);
  void failed(std::string_view node, Time now);

  // Recomputes avoided(), if anything calls for it. True if it has changed.
  bool update(Time now);
  const std::vector<std::string>& avoided() const { return avoided_; }
  // When to update again, if nothing happens before.
  std::optional<Time> next_lapse() const { return next_lapse_; }

 private:
  struct Record {
    int64_t outcomes = 0;
    int64_t failures_in_a_row = 0;
    Time last_failure{};
  };

  bool is_beyond_chance(const Record& record) const;

  absl::flat_hash_map<std::string, Record> nodes_;
  std::set<std::string, std::less<>> suspects_;
  size_t failing_ = 0;  // Nodes whose last outcome is a failure.
  int64_t successes_ = 0;
  int64_t chance_failures_ = 0;  // Failures that a success on the same node has followed.
  bool changed_ = false;
  std::vector<std::string> avoided_;
  std::optional<Time> next_lapse_;
};

}  // namespace heddle
