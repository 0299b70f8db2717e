#pragma once

#include <algorithm>
#include <optional>

#include "policies/model/queue_plan.h"

// Dividing a partition among all queues is too costly to do for each dynamic queue of a large tree.
// A new one starts with the figures of a twin instead.
namespace heddle {

// Up to this many queues, every figure is recomputed at once after each change.
inline constexpr size_t kMostQueuesInSmallTree = 64;

// Another dynamic queue that has the same limits: the sibling before this one, or for a first child
// the last child of its parent's twin.
inline std::optional<size_t> find_twin(const QueueTree& tree, size_t position) {
  const QueueSpec& queue = tree[position];
  if (!queue.dynamic) return std::nullopt;
  const std::vector<size_t>& siblings = tree[*queue.parent].children;
  size_t twin = 0;
  if (siblings.front() != position) {
    twin = *std::next(std::find(siblings.rbegin(), siblings.rend(), position));
  } else {
    const std::optional<size_t> uncle = find_twin(tree, *queue.parent);
    if (!uncle || tree[*uncle].children.empty()) return std::nullopt;
    twin = tree[*uncle].children.back();
  }
  const QueueSpec& other = tree[twin];
  const bool is_alike = other.dynamic && other.state == queue.state &&
                        other.partitions == queue.partitions &&
                        other.user_limit == queue.user_limit &&
                        other.admission.max_applications == queue.admission.max_applications;
  return is_alike ? std::optional(twin) : std::nullopt;
}

}  // namespace heddle
