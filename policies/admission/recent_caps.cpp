#include "policies/admission/recent_caps.h"

#include "policies/shares/twin_queues.h"

namespace heddle {

ApplicationCaps RecentCaps::of(const QueuePlan& plan, const QueueTree& tree,
                               const PartitionSizes& sizes, size_t position) {
  const size_t additions = tree.size() + removals_ - queues_;
  if ((additions + removals_) * kMostQueuesInSmallTree >= tree.size()) clear();
  const std::string& path = tree[position].path;
  if (const auto known = by_path_.find(path); known != by_path_.end()) return known->second;
  if (const std::optional<size_t> twin = find_twin(tree, position)) {
    if (const auto known = by_path_.find(tree[*twin].path); known != by_path_.end()) {
      const ApplicationCaps caps = known->second;
      return by_path_[path] = caps;
    }
  }
  const std::vector<ApplicationCaps> caps = compute_application_caps(plan, tree, sizes);
  for (size_t each = 0; each < tree.size(); ++each) by_path_[tree[each].path] = caps[each];
  queues_ = tree.size();
  removals_ = 0;
  return caps[position];
}

void RecentCaps::note_removal(const std::string& path) {
  by_path_.erase(path);
  ++removals_;
}

}  // namespace heddle
