#include "policies/scheduler.h"

#include "policies/engine/applications.h"
#include "policies/engine/asks.h"
#include "policies/engine/audit.h"
#include "policies/engine/copying.h"
#include "policies/engine/figures.h"
#include "policies/engine/headroom.h"
#include "policies/engine/ledger.h"
#include "policies/engine/moves.h"
#include "policies/engine/nodes.h"
#include "policies/engine/over_allocation.h"
#include "policies/engine/pass.h"
#include "policies/engine/queues.h"
#include "policies/engine/reload.h"
#include "policies/engine/why.h"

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
  engine::apply_plan(*cluster_, std::move(plan));
}

void Scheduler::expire_queue(std::string_view path) { engine::expire_queue(*cluster_, path); }

void Scheduler::set_recovering(bool recovering) {
  cluster_->recovering = recovering;
  ++cluster_->changes;
}

NodeId Scheduler::set_node(const NodeSpec& node) { return engine::set_node(*cluster_, node); }

std::vector<Container> Scheduler::remove_node(NodeId node) {
  engine::Node* known = engine::find_node(*cluster_, node);
  return known != nullptr ? engine::remove_node(*cluster_, *known) : std::vector<Container>{};
}

void Scheduler::add_application(const ApplicationSpec& application) {
  engine::add_application(*cluster_, application);
}

void Scheduler::move_application(ApplicationId application, const std::string& queue) {
  if (auto* known = engine::find_application(*cluster_, application)) {
    engine::move_application(*cluster_, *known, queue);
  }
}

void Scheduler::set_priority(ApplicationId application, int32_t priority) {
  if (auto* known = engine::find_application(*cluster_, application)) {
    engine::set_priority(*cluster_, *known, priority);
  }
}

void Scheduler::set_ask(ApplicationId application, const Ask& ask, Time now) {
  if (auto* known = engine::find_application(*cluster_, application)) {
    engine::set_ask(*cluster_, *known, ask, now);
  }
}

void Scheduler::retire_ask(ApplicationId application, AskId ask) {
  if (auto* known = engine::find_application(*cluster_, application)) {
    engine::retire_ask(*cluster_, *known, ask);
  }
}

void Scheduler::set_blacklist(ApplicationId application, const std::vector<std::string>& places) {
  if (auto* known = engine::find_application(*cluster_, application)) {
    engine::set_blacklist(*cluster_, *known, places);
  }
}

void Scheduler::reset_asks(ApplicationId application) {
  if (auto* known = engine::find_application(*cluster_, application)) {
    engine::reset_asks(*cluster_, *known);
  }
}

void Scheduler::finish_application(ApplicationId application) {
  if (auto* known = engine::find_application(*cluster_, application)) {
    engine::finish_application(*cluster_, *known);
  }
}

bool Scheduler::restore(const Container& container) {
  return engine::restore_container(*cluster_, container);
}

void Scheduler::release(ContainerId container) {
  if (auto* known = find_allocation(*cluster_, container)) {
    engine::release_container(*cluster_, *known);
  }
}

void Scheduler::observe(ContainerId container, int64_t memory_mb, int64_t milli_vcores) {
  if (auto* known = find_allocation(*cluster_, container)) {
    engine::observe(*cluster_, *known, memory_mb, milli_vcores);
  }
}

Decisions Scheduler::pass(Time now, size_t budget) {
  return engine::run_pass(*cluster_, now, budget);
}

std::optional<Container> Scheduler::find(ContainerId container) const {
  const engine::Allocation* known = find_allocation(*cluster_, container);
  if (known == nullptr) return std::nullopt;
  return engine::describe_container(*known);
}

std::vector<Container> Scheduler::containers_of(ApplicationId application) const {
  const engine::Application* known = engine::find_application(*cluster_, application);
  return known != nullptr ? described_by_id(known->containers) : std::vector<Container>{};
}

std::vector<Container> Scheduler::containers_on(NodeId node) const {
  const engine::Node* known = engine::find_node(*cluster_, node);
  return known != nullptr ? described_by_id(known->containers) : std::vector<Container>{};
}

PartitionSizes Scheduler::partition_sizes() const {
  PartitionSizes sizes;
  for (const auto& partition : cluster_->partitions) {
    if (partition->label.empty() || partition->node_count > 0) {
      sizes.emplace(partition->label, partition->size);
    }
  }
  return sizes;
}

std::optional<Resources> Scheduler::largest_node() const { return engine::largest_node(*cluster_); }

std::optional<ApplicationView> Scheduler::view(ApplicationId application) {
  engine::Application* known = engine::find_application(*cluster_, application);
  if (known == nullptr) return std::nullopt;
  engine::settle(*cluster_);
  return engine::view_of(*cluster_, *known);
}

std::vector<WaitReason> Scheduler::why(ApplicationId application, Time now) {
  engine::settle(*cluster_);
  return engine::explain_wait(*cluster_, application, now);
}

QueueChanges Scheduler::take_queue_changes(bool all) {
  engine::settle(*cluster_);
  return engine::take_queue_changes(*cluster_, all);
}

std::vector<std::string> Scheduler::audit() const { return engine::audit(*cluster_); }

SchedulerSnapshot Scheduler::snapshot(Time now) const {
  return engine::take_snapshot(*cluster_, now);
}

}  // namespace heddle
