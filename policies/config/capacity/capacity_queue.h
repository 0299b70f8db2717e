#pragma once

#include "policies/config/files/settings.h"
#include "policies/config/keys/queue_keys.h"
#include "policies/model/queue_plan.h"

// One queue of the CapacityScheduler's, from its keys.
namespace heddle {

// The prefixes under which a queue's keys are looked for: its own first, then any templates'.
class QueueKeys {
 public:
  QueueKeys(const Settings& settings, std::vector<std::string> prefixes)
      : settings_(settings), prefixes_(std::move(prefixes)) {}

  // Under the first prefix where it is set; under the queue's own if there is none.
  auto operator()(const auto& key) const { return keys::under(prefix_for(key.name), key); }
  // The same, but falls back on the global key that sets it for every queue.
  auto or_global(const auto& key) const {
    auto own = (*this)(key);
    return settings_.has(own) ? own : keys::of_every_queue(key);
  }
  const std::vector<std::string>& prefixes() const { return prefixes_; }

 private:
  const std::string& prefix_for(std::string_view ending) const;

  const Settings& settings_;
  std::vector<std::string> prefixes_;
};

enum class QueueOrigin { declared, legacy_template, flexible_template };

// The largest user weight that each parent sets, by position. Its leaves share this, so that they
// need not each read all its weights.
using HeaviestWeights = std::map<size_t, Fraction>;

// Fills in a queue whose path and `leaf` are set. `parent` is null for the root.
void read_capacity_queue(Settings& settings, const QueuePlan& plan, const QueueKeys& key_of,
                         const QueueSpec* parent, QueueOrigin origin, HeaviestWeights& heaviest,
                         QueueSpec& queue);

// Reads the queue's capacity and maximum-capacity for each label.
void read_partitions(Settings& settings, const QueuePlan& plan, const QueueKeys& key_of,
                     const QueueSpec* parent, QueueOrigin origin, QueueSpec& queue);

}  // namespace heddle
