#include "policies/scheduler/limits/queue_maximum.h"

namespace heddle::engine {

std::optional<MaximumRefusal> maximum_refusal(const QueueAccount& from, const Resources& need) {
  for (const QueueAccount* queue = &from; queue != nullptr; queue = queue->parent_queue()) {
    if (!queue->bounded) continue;
    const size_t type = first_lacking_by(need, [&](size_t each) { return queue->room_in(each); });
    if (type < kMaxResourceTypes) return MaximumRefusal{queue, type};
  }
  return std::nullopt;
}

std::optional<MaximumRefusal> maximum_refusal_of_reserved(const QueueAccount& leaf,
                                                          const Resources& need, bool is_claim) {
  for (const QueueAccount* queue = &leaf; queue != nullptr; queue = queue->parent_queue()) {
    Resources room = queue->ceiling - queue->used;
    if (!is_claim) room -= queue->claimed;
    const size_t type = first_lacking(need, room);
    if (type < kMaxResourceTypes) return MaximumRefusal{queue, type};
  }
  return std::nullopt;
}

}  // namespace heddle::engine
