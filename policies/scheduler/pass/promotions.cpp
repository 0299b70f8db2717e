#include "policies/scheduler/pass/promotions.h"

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/limits/queue_maximum.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/shares/measure.h"

namespace heddle::engine {
namespace {

const QueueAccount* limit_on_promotion(const ApplicationAccount& account, const Resources& need) {
  const UserAccount& user = account.user();
  if (user_refusal(user, user.committed())) return &account.leaf();
  std::optional<MaximumRefusal> refusal = partition_refusal(account, need);
  if (!refusal) refusal = maximum_refusal(account.leaf(), need);
  return refusal ? refusal->queue : nullptr;
}

Resources part_to_fit(const Allocation& container) {
  return need_of(container.owner->leaf->plan->calculator, container.size());
}

}  // namespace

bool Promotions::promote_oldest(const Node& node, const AskEntry* rival) {
  std::vector<const Allocation*> candidates;
  for (const Allocation* container : ledger_.on(node)) {
    if (container->execution == ExecutionType::opportunistic &&
        fits(part_to_fit(*container), node.free))
      candidates.push_back(container);
  }
  std::ranges::sort(candidates, {}, &Allocation::id);
  for (const Allocation* container : candidates) {
    const ApplicationAccount& account =
        accounts_.of(*container->owner, node.partition->guaranteed());
    const Resources need = part_to_fit(*container);
    if (const QueueAccount* refusing = limit_on_promotion(account, need)) {
      refused_.add(*refusing, node);
      continue;
    }
    const Overtaker overtaker{account, need, container->granted};
    if (rival != nullptr && goes_before(*rival, overtaker)) continue;
    if (starvation_.protect_overtaken(overtaker, node)) return true;
    ledger_.promote(*container);
    made_.push_back(container->id);
    return true;
  }
  return false;
}

void Promotions::promote_in_turn(const Node& node) {
  const Partition& partition = *node.partition;
  const QueueAccount& root = *accounts_.root(partition.guaranteed());
  while (promote_one(node, first_in_order(root, {partition.shapes.fitting(node.free),
                                                 std::max<int64_t>(node.free[kMemory], 0)}))) {
  }
  passed_over_.add(node);
}

bool Promotions::promote_the_rest() {
  bool acted = false;
  while (const Node* node = passed_over_.pop()) {
    while (promote_one(*node, nullptr)) acted = true;
  }
  return acted;
}

}  // namespace heddle::engine
