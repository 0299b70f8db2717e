#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policies/model/queue_plan.h"

// Which queue an application goes to.
namespace heddle {

struct Submitter {
  User user;
  std::string queue;  // As typed; empty if none was named.
  std::string application_name;
};

// The full path of the leaf that the mappings or placement rules choose. If it is not in `tree`,
// ensure_leaf() creates it as a dynamic queue. Throws InputError if they choose none.
std::string choose_queue(const QueuePlan& plan, const QueueTree& tree, const Submitter& submitter);

// Whether `path` is the queue `ancestor`, or lies under it.
inline bool lies_within(std::string_view path, std::string_view ancestor) {
  return path.starts_with(ancestor) && (path == ancestor || path[ancestor.size()] == '.');
}

// An existing queue, by its path with or without "root.", or by a name that no other queue has.
std::optional<size_t> find_queue(const QueueTree& tree, const std::string& name);
// The leaf that an application is moved to: no mapping applies, and no queue is created. Throws
// InputError if there is none.
size_t choose_queue_for_move(const QueueTree& tree, const std::string& name);

// How long a queue may stand empty before it is removed. Absent: for ever.
inline std::optional<Duration> idle_expiry(const QueueSpec& queue) {
  return queue.dynamic ? queue.idle_expiry : std::nullopt;
}

}  // namespace heddle
