#include "policies/scheduler/ledger/ledger.h"

#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/limits/master_limits.h"
#include "policies/scheduler/limits/queue_limits.h"
#include "policies/scheduler/limits/room_for_tasks.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/ordering/ordering.h"
#include "policies/scheduler/placement/lasting_containers.h"

namespace heddle::engine {
namespace {

Lane& lane_of(const Allocation& container) {
  Partition& partition = *container.node->partition;
  if (container.execution == ExecutionType::opportunistic) {
    return partition.lane(LaneKind::opportunistic);
  }
  const bool borrowed = partition.shared && container.terms->asked_partition->label.empty();
  return partition.lane(borrowed ? LaneKind::borrowed : LaneKind::guaranteed);
}

void post(Cluster& cluster, const Allocation& container, int64_t sign) {
  const Resources amount = sign > 0 ? container.size() : Resources{} - container.size();
  for (Account* account = container.account; account != nullptr; account = account->parent) {
    account->used += amount;
    account->containers += sign;
  }
  Node& node = *container.node;
  node.expected_memory_mb += sign * container.expected_memory_mb;
  node.expected_milli_vcores += sign * container.expected_milli_vcores;
  if (container.execution == ExecutionType::opportunistic) {
    node.opportunistic += amount;
    node.opportunistic_containers += sign;
  } else {
    node.free -= amount;
  }
  if (container.master) {
    add_upward(*container.account, &Account::masters, amount);
    count_master(container, sign);
  }
  if (container.fate != Allocation::Fate::running) {
    add_upward(*container.account, &Account::leaving, amount);
    node.leaving += amount;
  }
  index_node(cluster, node);
  propagate(cluster, *container.account, sign > 0 ? Direction::rose : Direction::fell);
}

void unlist(std::vector<Allocation*>& list, uint32_t Allocation::* place,
            const Allocation& container) {
  Allocation* last = list.back();
  last->*place = container.*place;
  list[last->*place] = last;
  list.pop_back();
}

}  // namespace

QueueAccount& account_of(Queue& queue, Lane& lane) {
  if (QueueAccount* account = queue.accounts.find(lane)) return *account;
  Account* parent = queue.parent != nullptr ? &account_of(*queue.parent, lane) : nullptr;
  QueueAccount& account = queue.accounts.open(lane, Level::queue, parent);
  account.queue = &queue;
  if (parent == nullptr) lane.root = &account;
  if (lane.kind != LaneKind::guaranteed) {
    const QueueAccount& terms = account_of(queue, lane.partition->lane(LaneKind::guaranteed));
    set_capacity(account, terms.minimum, terms.maximum);
  }
  return account;
}

ApplicationAccount& account_of(Application& application, Lane& lane) {
  if (ApplicationAccount* account = application.accounts.find(lane)) return *account;
  Tenant& tenant = *application.tenant;
  TenantAccount* parent = tenant.accounts.find(lane);
  if (parent == nullptr) {
    parent = &tenant.accounts.open(lane, Level::tenant, &account_of(*application.leaf, lane));
    parent->tenant = &tenant;
  }
  ApplicationAccount& account = application.accounts.open(lane, Level::application, parent);
  account.application = &application;
  return account;
}

Allocation& record(Cluster& cluster, const ContainerTerms& terms, const Allocation& facts) {
  std::unique_ptr<Allocation> owned = cluster.spare_containers.take(facts);
  Allocation& container = *owned;
  container.terms = &*cluster.container_terms.insert(terms).first;
  ++container.terms->containers;
  cluster.containers.emplace(container.id, std::move(owned));
  container.expected_memory_mb = container.size()[kMemory];
  container.expected_milli_vcores = container.size()[kVcores] * 1000;
  container.place_on_node = static_cast<uint32_t>(container.node->containers.size());
  container.node->containers.push_back(&container);
  container.place_in_application = static_cast<uint32_t>(container.application->containers.size());
  container.application->containers.push_back(&container);
  charge(cluster, container);
  return container;
}

void erase(Cluster& cluster, Allocation& container) {
  note_end(container);
  discharge(cluster, container);
  unlist(container.node->containers, &Allocation::place_on_node, container);
  unlist(container.application->containers, &Allocation::place_in_application, container);
  if (--container.terms->containers == 0) {
    cluster.container_terms.erase(cluster.container_terms.find(*container.terms));
  }
  const auto entry = cluster.containers.find(container.id);
  cluster.spare_containers.keep(std::move(entry->second));
  cluster.containers.erase(entry);
}

void charge(Cluster& cluster, Allocation& container) {
  container.account = &account_of(*container.application, lane_of(container));
  post(cluster, container, 1);
}

void discharge(Cluster& cluster, Allocation& container) {
  post(cluster, container, -1);
  cluster.grown_nodes.add(*container.node);
  if (!cluster.master_watchers.empty()) cluster.released_since_master_review = true;
  if (container.master) note_master_gone(cluster, container.account->leaf());
  const std::optional<Time>& last_lapse = container.node->partition->last_lapse;
  if (last_lapse && container.granted < *last_lapse) end_stalls(container);
}

void propagate(Cluster& cluster, ApplicationAccount& account, Direction direction) {
  ++cluster.changes;
  recount_user(cluster, account.tenant());
  for (QueueAccount* queue = &account.leaf(); queue != nullptr; queue = queue->parent_queue()) {
    cluster.changed_queues.add(*queue->queue);
    if (queue->bounded) refresh_allowed(*queue);
    if (direction != Direction::rose && is_awaited(*queue)) cluster.relieved_queues.add(*queue);
  }
  if (direction != Direction::fell_for_a_grant) reorder(cluster, account);
}

Container describe_container(const Allocation& container) {
  return {.id = container.id,
          .application = container.application->spec.id,
          .ask = container.ask,
          .node = container.node->id,
          .execution = container.execution,
          .granted = container.granted,
          .spec = std::make_shared<const ContainerSpec>(
              ContainerSpec{container.size(), container.terms->asked_partition->label,
                            container.priority, container.master, container.terms->unrounded})};
}

}  // namespace heddle::engine
