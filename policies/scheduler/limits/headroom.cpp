#include "policies/scheduler/limits/headroom.h"

#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/nodes/room_sums.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/shares/measure.h"

namespace heddle::engine {
namespace {

// `limit` is the user's, if its leaf limits users.
Resources room_within_limits(const UserAccount& user, const Resources& limit) {
  const QueueAccount& leaf = user.leaf();
  Resources room = kUnlimitedRoom;
  for (const QueueAccount* queue = &leaf; queue != nullptr; queue = queue->parent_queue()) {
    room = min_each(room, queue->bounded ? queue->room() : queue->maximum - queue->used);
  }
  if (leaf.plan().dialect == Dialect::fair) {
    Resources share = leaf.fair_share;
    for (size_t type = kVcores; type < kMaxResourceTypes; ++type) {
      if (share[type] == 0 || leaf.queue->ordering != Ordering::drf) share[type] = kUnlimited;
    }
    room = min_each(room, share - leaf.committed());
  }
  if (leaf.queue->limits_users) {
    if (user_refusal(user, user.committed())) return {};
    const bool all_types = leaf.plan().calculator == Calculator::dominant;
    room = min_each(room, (all_types ? limit : memory_alone(limit)) - user.committed());
  }
  return max_each(room, {});
}

Resources headroom_on(const RoomSum& usable, const UserAccount& user, const Resources& limit) {
  if (usable.slots == 0) return {};
  const QueuePlan& plan = user.leaf().plan();
  const Resources room = room_within_limits(user, limit);
  const Resources smallest = smallest_container(plan);
  const int64_t slots = grants_within_user_limit(
      user, smallest, std::min(usable.slots, slots_in(need_of(plan.calculator, smallest), room)));
  Resources headroom;
  for (size_t type = 0; type < kMaxResourceTypes && slots > 0; ++type) {
    headroom[type] =
        smallest[type] > 0 ? smallest[type] * slots : std::min(room[type], usable.room[type]);
  }
  return headroom;
}

}  // namespace

ApplicationView compute_headroom(const Application& application, Nodes& nodes, Accounts& accounts,
                                 const Ledger& ledger) {
  auto partitions = ledger.partitions_of(application);
  if (partitions.empty()) {
    const Partition* usual = nodes.find_partition(application.leaf->spec().default_label);
    if (usual != nullptr) partitions.push_back(usual);
  }
  ApplicationView view;
  for (const Partition* partition : partitions) {
    const UserAccount& user = accounts.of(application, partition->guaranteed()).user();
    const RoomSum usable = nodes.usable_by(application, *partition);
    const Resources limit = application.leaf->limits_users
                                ? user_limit(user, user.committed()).amount
                                : user.leaf().maximum;
    view.nodes += usable.nodes;
    view.capacity += usable.capacity;
    view.user_limit += min_each(limit, usable.capacity);
    if (application.phase == Application::Phase::admitted)
      view.headroom += headroom_on(usable, user, limit);
  }
  return view;
}

}  // namespace heddle::engine
