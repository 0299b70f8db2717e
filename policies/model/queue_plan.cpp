#include "policies/model/queue_plan.h"

#include <cassert>

namespace heddle {

std::optional<size_t> QueueTree::find(std::string_view path) const {
  const auto found = positions_.find(path);
  if (found == positions_.end()) return std::nullopt;
  return found->second;
}

std::vector<std::string> QueueTree::paths_named(std::string_view name) const {
  std::vector<std::string> paths;
  for (auto entry = names_and_paths_.lower_bound({std::string(name), ""});
       entry != names_and_paths_.end() && entry->first == name; ++entry) {
    paths.push_back(entry->second);
  }
  return paths;
}

size_t QueueTree::add(QueueSpec queue) {
  const size_t position = queues_.size();
  if (queue.parent) queues_[*queue.parent].children.push_back(position);
  positions_.emplace(queue.path, position);
  names_and_paths_.emplace(queue.name(), queue.path);
  queues_.push_back(std::move(queue));
  return position;
}

void QueueTree::remove(size_t position) {
  assert(queues_[position].children.empty());
  positions_.erase(queues_[position].path);
  names_and_paths_.erase({std::string(queues_[position].name()), queues_[position].path});
  queues_.erase(queues_.begin() + static_cast<ptrdiff_t>(position));
  const auto renumber = [position](size_t& other) { other -= other > position ? 1 : 0; };
  for (QueueSpec& queue : queues_) {
    std::erase(queue.children, position);
    std::ranges::for_each(queue.children, renumber);
    if (queue.parent) renumber(*queue.parent);
  }
  for (auto& [path, other] : positions_) renumber(other);
}

}  // namespace heddle
