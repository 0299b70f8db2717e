#include "policies/scheduler/ledger/copying.h"

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/ledger/applications.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/ledger/queues.h"
#include "policies/scheduler/ledger/reload.h"
#include "policies/scheduler/limits/master_limits.h"
#include "policies/scheduler/limits/running_limits.h"
#include "policies/scheduler/pass.h"
#include "policies/scheduler/placement/avoided_nodes.h"
#include "policies/scheduler/placement/reservations.h"
#include "policies/scheduler/placement/starvation.h"

namespace heddle::engine {
namespace {

using Copy = SchedulerSnapshot;

Copy::Partition copy_of(const Partition& partition) {
  Copy::Partition copy{.label = partition.label, .cursors = {}, .last_lapse = partition.last_lapse};
  copy.nodes.reserve(static_cast<size_t>(partition.node_count));
  for (const Node* node : partition.nodes) {
    if (node == nullptr) continue;
    copy.nodes.push_back(
        {node->id, node->spec, node->oldest_ended, node->longest_run, node->unreservable_until});
    for (size_t kind = 0; kind < kLaneKinds; ++kind) {
      if (node->slot < partition.lanes[kind].cursor) ++copy.cursors[kind];
    }
  }
  return copy;
}

Copy::Application copy_of(const Application& application) {
  Copy::Application copy{.spec = application.spec,
                         .sequence = application.seniority.sequence,
                         .admitted = application.phase == Application::Phase::running,
                         .finished = application.phase == Application::Phase::finished,
                         .blacklist = {application.blacklist.begin(), application.blacklist.end()}};
  for (const auto& [id, demand] : application.demands) {
    copy.wants.push_back({demand->ask,
                          demand->sequence,
                          {demand->batches.begin(), demand->batches.end()},
                          demand->master_cleared,
                          demand->beyond_preemption,
                          demand->patience,
                          demand->passed_up_nodes_since,
                          demand->last_granted,
                          demand->without_prospect_until});
    Copy::Want& want = copy.wants.back();
    want.ask.grants_seen = 0;
    if (demand->avoidance) want.avoids_until = demand->avoidance->until;
  }
  copy.holdings.reserve(application.containers.size());
  for (const Allocation* held : application.containers) {
    copy.holdings.push_back({describe_container(*held), held->expected_memory_mb,
                             held->expected_milli_vcores, held->needs_guarantee,
                             held->fate == Allocation::Fate::warned,
                             held->fate == Allocation::Fate::taken, held->deadline});
  }
  application.accounts.for_each([&](const ApplicationAccount& account) {
    if (!account.below_fair_share_since) return;
    copy.starvation.push_back({account.lane->partition->label, {}, account.below_fair_share_since});
  });
  return copy;
}

Copy::Reservation copy_of(const Reservation& reservation) {
  Copy::Reservation copy{.application = reservation.demand->application->spec.id,
                         .ask = reservation.demand->ask.id,
                         .grounds = reservation.grounds,
                         .ideal_shares = reservation.ideal_shares,
                         .named_victims = reservation.named_victims,
                         .below_floors = reservation.below_floors,
                         .patience = reservation.patience,
                         .least_shortfall = reservation.least_shortfall,
                         .progressed = reservation.progressed};
  if (reservation.node != nullptr) copy.node = reservation.node->id;
  if (reservation.saving_in != nullptr) copy.queue = reservation.saving_in->queue->position;
  for (const Allocation* victim : reservation.victims) copy.victims.push_back(victim->id);
  return copy;
}

void rebuild(Cluster& cluster, const Copy::Partition& copy) {
  Partition& partition = partition_named(cluster, copy.label);
  for (const Copy::Node& node : copy.nodes) {
    cluster.node_ids.emplace(node.spec.name, node.id);
    Node& rebuilt = *find_node(cluster, set_node(cluster, node.spec));
    rebuilt.oldest_ended = node.oldest_ended;
    rebuilt.longest_run = node.longest_run;
    rebuilt.unreservable_until = node.unreservable_until;
  }
  partition.last_lapse = copy.last_lapse;
  for (size_t kind = 0; kind < kLaneKinds; ++kind)
    partition.lanes[kind].cursor = copy.cursors[kind];
}

void rebuild(Cluster& cluster, Application& application, const Copy::Want& copy) {
  cluster.next_sequence = copy.sequence;
  set_ask(cluster, application, copy.ask, copy.batches.front().since);
  Demand& demand = *application.demands.at(copy.ask.id);
  demand.batches.assign(copy.batches.begin(), copy.batches.end());
  demand.beyond_preemption = copy.beyond_preemption;
  demand.patience = copy.patience;
  demand.passed_up_nodes_since = copy.passed_up_nodes_since;
  demand.without_prospect_until = copy.without_prospect_until;
  if (copy.master_cleared) clear_master(cluster, demand);
  demand.last_granted = copy.last_granted;
  if (demand.avoidance) keep_off_until(cluster, demand, copy.avoids_until);
}

void rebuild(Cluster& cluster, const Copy::Holding& copy) {
  restore_container(cluster, copy.container);
  Allocation& held = *cluster.containers.at(copy.container.id);
  discharge(cluster, held);
  held.expected_memory_mb = copy.expected_memory_mb;
  held.expected_milli_vcores = copy.expected_milli_vcores;
  held.needs_guarantee = copy.needs_guarantee;
  held.deadline = copy.deadline;
  if (copy.taken) held.fate = Allocation::Fate::taken;
  if (copy.warned) {
    held.fate = Allocation::Fate::warned;
    cluster.victim_deadlines.emplace(held.deadline, held.id);
  }
  charge(cluster, held);
}

Lane& guaranteed_lane(Cluster& cluster, const std::string& label) {
  return partition_named(cluster, label).lane(LaneKind::guaranteed);
}

void rebuild(Cluster& cluster, const Copy::Application& copy) {
  cluster.next_sequence = copy.sequence;
  add_application(cluster, copy.spec);
  Application& application = *find_application(cluster, copy.spec.id);
  if (copy.admitted && !copy.spec.recovered_attempt) admit(cluster, application);
  set_blacklist(cluster, application, copy.blacklist);
  for (const Copy::Holding& holding : copy.holdings) rebuild(cluster, holding);
  for (const Copy::Want& want : copy.wants) rebuild(cluster, application, want);
  for (const Copy::Starvation& starved : copy.starvation) {
    account_of(application, guaranteed_lane(cluster, starved.label)).below_fair_share_since =
        starved.below_fair_share_since;
  }
  if (copy.finished) finish_application(cluster, application);
}

void rebuild(Cluster& cluster, const Copy::Reservation& copy) {
  Demand& demand = *find_application(cluster, copy.application)->demands.at(copy.ask);
  Reservation terms{.demand = &demand,
                    .node = copy.node ? find_node(cluster, *copy.node) : nullptr,
                    .grounds = copy.grounds,
                    .ideal_shares = copy.ideal_shares,
                    .named_victims = copy.named_victims,
                    .below_floors = copy.below_floors};
  if (copy.queue) {
    terms.saving_in = &account_of(*cluster.queues[*copy.queue], demand.bid().lane());
    cluster.relieved_queues.add(*terms.saving_in);
  }
  for (const ContainerId id : copy.victims)
    terms.victims.push_back(cluster.containers.at(id).get());
  Reservation& reservation = reopen_reservation(cluster, std::move(terms), copy.patience,
                                                copy.least_shortfall, copy.progressed);
  for (Allocation* victim : reservation.victims) victim->victim_of = &reservation;
}

}  // namespace

SchedulerSnapshot take_snapshot(const Cluster& cluster, Time now) {
  Copy copy{.now = now,
            .plan = cluster.plan,
            .expired_queues = cluster.expired_queues,
            .node_ids = cluster.nodes.size(),
            .recovering = cluster.recovering,
            .next_container = cluster.next_container,
            .next_sequence = cluster.next_sequence,
            .passes = cluster.passes,
            .last_preemption_round = cluster.preemption.last_round};
  for (const auto& queue : cluster.queues) {
    if (queue->position >= cluster.plan->tree.size()) {
      copy.added_queues.push_back(cluster.spec(*queue));
    }
    queue->accounts.for_each([&](const QueueAccount& account) {
      const bool starved = account.below_minimum_since || account.below_fair_share_since;
      if (!starved && account.unreservable_until <= cluster.now && account.lasting.is_zero() &&
          account.masters.is_zero())
        return;
      if (account.lane->kind != LaneKind::guaranteed) return;
      copy.queue_clocks.push_back({queue->position,
                                   {account.lane->partition->label, account.below_minimum_since,
                                    account.below_fair_share_since},
                                   account.unreservable_until,
                                   account.stalled_at,
                                   account.lasting,
                                   account.last_master_granted});
    });
  }
  for (const auto& partition : cluster.partitions) {
    copy.partitions.push_back(copy_of(*partition));
  }
  copy.applications.reserve(cluster.applications.size());
  for (const auto& [id, application] : cluster.applications) {
    copy.applications.push_back(copy_of(*application));
  }
  for (const auto& [sequence, reservation] : cluster.reservations) {
    copy.reservations.push_back(copy_of(*reservation));
  }
  return copy;
}

std::unique_ptr<Cluster> cluster_from(const SchedulerSnapshot& snapshot) {
  auto owned = std::make_unique<Cluster>();
  Cluster& cluster = *owned;
  cluster.now = snapshot.now;
  cluster.recovering = snapshot.recovering;
  cluster.next_container = snapshot.next_container;
  cluster.passes = snapshot.passes;
  cluster.preemption.last_round = snapshot.last_preemption_round;
  for (const Copy::Partition& partition : snapshot.partitions) {
    partition_named(cluster, partition.label);
  }
  apply_plan(cluster, snapshot.plan);
  for (QueueSpec queue : snapshot.added_queues) {
    queue.children.clear();
    cluster.tree.add(std::move(queue));
  }
  adopt_new_queues(cluster);
  cluster.nodes.resize(snapshot.node_ids);
  for (const Copy::Partition& partition : snapshot.partitions) rebuild(cluster, partition);
  refresh_capacities(cluster);

  std::vector<const Copy::Application*> applications;
  for (const Copy::Application& application : snapshot.applications) {
    applications.push_back(&application);
  }
  std::ranges::sort(applications, {}, &Copy::Application::sequence);
  for (const Copy::Application* application : applications) rebuild(cluster, *application);
  cluster.next_sequence = snapshot.next_sequence;
  cluster.expired_queues = snapshot.expired_queues;
  for (const Copy::QueueClocks& clocks : snapshot.queue_clocks) {
    const Copy::Starvation& starved = clocks.starvation;
    QueueAccount& account =
        account_of(*cluster.queues[clocks.position], guaranteed_lane(cluster, starved.label));
    account.below_minimum_since = starved.below_minimum_since;
    account.below_fair_share_since = starved.below_fair_share_since;
    account.unreservable_until = clocks.unreservable_until;
    account.stalled_at = clocks.stalled_at;
    account.lasting = clocks.lasting;
    account.last_master_granted = clocks.last_master_granted;
  }
  for (const Copy::Reservation& reservation : snapshot.reservations) rebuild(cluster, reservation);
  settle(cluster);
  return owned;
}

}  // namespace heddle::engine
