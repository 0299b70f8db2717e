#pragma once

#include "policies/config/files/settings.h"
#include "policies/model/queue_plan.h"

// One queue of the CapacityScheduler's, from its keys.
namespace heddle {

inline constexpr std::string_view kCapacityPrefix = "yarn.scheduler.capacity.";

// The prefixes under which a queue's keys are looked for: its own first, then any templates'.
class QueueKeys {
 public:
  QueueKeys(const Settings& settings, std::vector<std::string> prefixes)
      : settings_(settings), prefixes_(std::move(prefixes)) {}

  // The first key of this ending that is set; the queue's own if none is.
  std::string operator()(std::string_view ending) const;
  // The same, but falls back on the global key that sets it for every queue.
  std::string or_global(std::string_view ending) const;
  const std::vector<std::string>& prefixes() const { return prefixes_; }

 private:
  const Settings& settings_;
  std::vector<std::string> prefixes_;
};

std::string queue_key_prefix(std::string_view path);
// "capacity" for no label, and otherwise "accessible-node-labels.LABEL.capacity".
std::string label_key_ending(std::string_view label, std::string_view ending);

enum class QueueOrigin { declared, legacy_template, flexible_template };

// Fills in a queue whose path and `leaf` are set. `parent` is null for the root.
void read_capacity_queue(Settings& settings, const QueuePlan& plan, const QueueKeys& keys,
                         const QueueSpec* parent, QueueOrigin origin, QueueSpec& queue);

// Reads the queue's capacity and maximum-capacity for each label.
void read_partitions(Settings& settings, const QueuePlan& plan, const QueueKeys& keys,
                     const QueueSpec* parent, QueueOrigin origin, QueueSpec& queue);

}  // namespace heddle
