#include "policies/scheduler/scheduler.h"

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/explain/why.h"
#include "policies/scheduler/ledger/applications.h"
#include "policies/scheduler/ledger/audit.h"
#include "policies/scheduler/ledger/copying.h"
#include "policies/scheduler/ledger/figures.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/ledger/moves.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/ledger/queues.h"
#include "policies/scheduler/ledger/releases.h"
#include "policies/scheduler/ledger/reload.h"
#include "policies/scheduler/limits/headroom.h"
#include "policies/scheduler/pass.h"
#include "policies/scheduler/placement/over_allocation.h"

namespace heddle {
namespace {

std::vector<Container> described_by_id(const std::vector<engine::Allocation*>& allocations) {
  std::vector<Container> containers;
  containers.reserve(allocations.size());
  for (const engine::Allocation* allocation : allocations) {
    containers.push_back(engine::describe_container(*allocation));
  }
  std::ranges::sort(containers, {}, &Container::id);
  return containers;
}

// Every verb but release() reaches the cluster through this.
engine::Cluster& current(engine::Cluster& cluster) {
  engine::enter_releases(cluster);
  return cluster;
}

engine::Allocation* find_allocation(const engine::Cluster& cluster, ContainerId id) {
  const auto found = cluster.containers.find(id);
  return found != cluster.containers.end() ? found->second.get() : nullptr;
}

}  // namespace

Scheduler::Scheduler(std::shared_ptr<const QueuePlan> plan, ContainerId first_container)
    : cluster_(std::make_unique<engine::Cluster>()) {
  cluster_->next_container = first_container;
  set_plan(std::move(plan));
}

Scheduler::~Scheduler() = default;

void Scheduler::set_plan(std::shared_ptr<const QueuePlan> plan) {
  engine::apply_plan(current(*cluster_), std::move(plan));
}

void Scheduler::expire_queue(std::string_view path) {
  engine::expire_queue(current(*cluster_), path);
}

void Scheduler::set_recovering(bool recovering) {
  engine::Cluster& cluster = current(*cluster_);
  cluster.recovering = recovering;
  ++cluster.changes;
}

NodeId Scheduler::set_node(const NodeSpec& node) {
  return engine::set_node(current(*cluster_), node);
}

std::vector<Container> Scheduler::remove_node(NodeId node) {
  engine::Cluster& cluster = current(*cluster_);
  engine::Node* known = engine::find_node(cluster, node);
  return known != nullptr ? engine::remove_node(cluster, *known) : std::vector<Container>{};
}

void Scheduler::add_application(const ApplicationSpec& application) {
  engine::Cluster& cluster = current(*cluster_);
  if (engine::find_application(cluster, application.id) != nullptr) return;
  engine::reopen_queue(cluster, application.queue);
  engine::add_application(cluster, application);
}

void Scheduler::move_application(ApplicationId application, const std::string& queue) {
  engine::Cluster& cluster = current(*cluster_);
  if (auto* known = engine::find_application(cluster, application)) {
    if (known->spec.queue != queue) engine::reopen_queue(cluster, queue);
    engine::move_application(cluster, *known, queue);
  }
}

void Scheduler::set_priority(ApplicationId application, int32_t priority) {
  engine::Cluster& cluster = current(*cluster_);
  if (auto* known = engine::find_application(cluster, application)) {
    engine::set_priority(cluster, *known, priority);
  }
}

void Scheduler::set_ask(ApplicationId application, const Ask& ask, Time now) {
  engine::Cluster& cluster = current(*cluster_);
  if (auto* known = engine::find_application(cluster, application)) {
    engine::set_ask(cluster, *known, ask, now);
  }
}

void Scheduler::retire_ask(ApplicationId application, AskId ask) {
  engine::Cluster& cluster = current(*cluster_);
  if (auto* known = engine::find_application(cluster, application)) {
    engine::retire_ask(cluster, *known, ask);
  }
}

void Scheduler::set_blacklist(ApplicationId application, const std::vector<std::string>& places) {
  engine::Cluster& cluster = current(*cluster_);
  if (auto* known = engine::find_application(cluster, application)) {
    engine::set_blacklist(cluster, *known, places);
  }
}

void Scheduler::reset_asks(ApplicationId application) {
  engine::Cluster& cluster = current(*cluster_);
  if (auto* known = engine::find_application(cluster, application)) {
    engine::reset_asks(cluster, *known);
  }
}

void Scheduler::finish_application(ApplicationId application) {
  engine::Cluster& cluster = current(*cluster_);
  if (auto* known = engine::find_application(cluster, application)) {
    engine::finish_application(cluster, *known);
  }
}

bool Scheduler::restore(const Container& container) {
  return engine::restore_container(current(*cluster_), container);
}

void Scheduler::release(ContainerId container) { engine::note_release(*cluster_, container); }

void Scheduler::observe(ContainerId container, int64_t memory_mb, int64_t milli_vcores) {
  engine::Cluster& cluster = current(*cluster_);
  if (auto* known = find_allocation(cluster, container)) {
    engine::observe(cluster, *known, memory_mb, milli_vcores);
  }
}

Decisions Scheduler::pass(Time now, size_t budget) {
  return engine::run_pass(current(*cluster_), now, budget);
}

std::optional<Container> Scheduler::find(ContainerId container) const {
  const engine::Allocation* known = find_allocation(current(*cluster_), container);
  if (known == nullptr) return std::nullopt;
  return engine::describe_container(*known);
}

bool Scheduler::is_elsewhere(ContainerId container, NodeId node) const {
  const engine::Allocation* known = find_allocation(*cluster_, container);
  return known != nullptr && known->node->id != node;
}

std::vector<Container> Scheduler::containers_of(ApplicationId application) const {
  const engine::Application* known = engine::find_application(current(*cluster_), application);
  return known != nullptr ? described_by_id(known->containers) : std::vector<Container>{};
}

std::vector<Container> Scheduler::containers_on(NodeId node) const {
  const engine::Node* known = engine::find_node(current(*cluster_), node);
  return known != nullptr ? described_by_id(known->containers) : std::vector<Container>{};
}

PartitionSizes Scheduler::partition_sizes() const {
  return engine::partition_sizes(current(*cluster_));
}

std::optional<Resources> Scheduler::largest_node() const {
  return engine::largest_node(current(*cluster_));
}

std::optional<ApplicationView> Scheduler::view(ApplicationId application) {
  engine::Cluster& cluster = current(*cluster_);
  engine::Application* known = engine::find_application(cluster, application);
  if (known == nullptr) return std::nullopt;
  engine::settle(cluster);
  return engine::view_of(cluster, *known);
}

std::vector<WaitReason> Scheduler::why(ApplicationId application, Time now) {
  engine::Cluster& cluster = current(*cluster_);
  engine::settle(cluster);
  return engine::explain_wait(cluster, application, now);
}

QueueChanges Scheduler::take_queue_changes(bool all) {
  engine::Cluster& cluster = current(*cluster_);
  engine::settle(cluster);
  return engine::take_queue_changes(cluster, all);
}

std::vector<std::string> Scheduler::audit() const { return engine::audit(current(*cluster_)); }

SchedulerSnapshot Scheduler::snapshot(Time now) const {
  return engine::take_snapshot(current(*cluster_), now);
}

}  // namespace heddle
