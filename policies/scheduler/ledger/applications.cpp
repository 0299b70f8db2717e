#include "policies/scheduler/ledger/applications.h"

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/ledger/late_nodes.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/ledger/queues.h"
#include "policies/scheduler/limits/running_limits.h"
#include "policies/scheduler/placement/avoided_nodes.h"
#include "policies/scheduler/preemption/preemption.h"

namespace heddle::engine {
namespace {

Tenant& tenant_in(const Cluster& cluster, Queue& leaf, const std::string& user) {
  const auto [entry, is_new] = leaf.tenants.try_emplace(user);
  Tenant& tenant = entry->second;
  if (!is_new) return tenant;
  tenant.name = user;
  if (const auto& terms = cluster.spec(leaf).user_limit) {
    const auto weight = terms->weights.find(user);
    if (weight != terms->weights.end()) tenant.weight = weight->second;
  }
  return tenant;
}

Person& person_named(Cluster& cluster, const std::string& user) {
  const auto [entry, is_new] = cluster.people.try_emplace(user);
  if (is_new) {
    const auto& limits = cluster.plan->user_max_running_applications;
    const auto own = limits.find(user);
    entry->second.turnstile.limit =
        own != limits.end() ? own->second : cluster.plan->default_user_max_running_applications;
  }
  return entry->second;
}

void join_queue(Cluster& cluster, Application& application) {
  Queue& leaf = leaf_for(cluster, application.spec.queue);
  application.leaf = &leaf;
  application.tenant = &tenant_in(cluster, leaf, application.spec.user);
  application.person = &person_named(cluster, application.spec.user);
  ++application.tenant->applications;
  ++application.person->applications;
  leaf.applications.emplace(application.seniority, &application);
  count_recovered_attempt(cluster, application, 1);
  recount_application(cluster, application);
}

void count_application_as(Cluster& cluster, Application& application,
                          Application::Counted counted) {
  using Counted = Application::Counted;
  const Counted before = std::exchange(application.counted, counted);
  if (before == counted) return;
  const auto change = [&](Counted kind) { return (counted == kind) - (before == kind); };
  for (Queue* queue = application.leaf; queue != nullptr; queue = queue->parent) {
    queue->running_applications += change(Counted::running);
    queue->waiting_applications += change(Counted::waiting);
    cluster.changed_queues.add(*queue);
  }
}

void forget_if_done(Cluster& cluster, Application& application) {
  if (application.phase != Application::Phase::finished || !application.containers.empty()) return;
  Queue& leaf = *application.leaf;
  leave_queue(cluster, application);
  cluster.reset_applications.remove(application);
  cluster.applications.erase(ApplicationId(application.spec.id));
  remove_if_drained(cluster, leaf);
}

}  // namespace

Application* find_application(const Cluster& cluster, ApplicationId id) {
  const auto found = cluster.applications.find(id);
  return found != cluster.applications.end() ? found->second.get() : nullptr;
}

void add_application(Cluster& cluster, const ApplicationSpec& spec) {
  if (cluster.applications.contains(spec.id)) return;
  auto application = std::make_unique<Application>();
  application->spec = spec;
  application->seniority = {-int64_t{spec.priority}, spec.submitted, cluster.next_sequence++};
  join_queue(cluster, *application);
  revive(cluster, *application->leaf);
  (spec.recovered_attempt ? admit : seek_admission)(cluster, *application);
  cluster.applications.emplace(spec.id, std::move(application));
}

void finish_application(Cluster& cluster, Application& application) {
  if (application.phase == Application::Phase::finished) return;
  while (!application.demands.empty()) {
    set_count(cluster, *application.demands.begin()->second, 0);
  }
  leave_turnstiles(cluster, application);
  application.phase = Application::Phase::finished;
  recount_application(cluster, application);
  forget_if_done(cluster, application);
}

void set_blacklist(Cluster& cluster, Application& application,
                   const std::vector<std::string>& places) {
  absl::flat_hash_set<std::string> blacklist(places.begin(), places.end());
  if (blacklist == application.blacklist) return;
  application.blacklist = std::move(blacklist);
  for (const auto& [id, demand] : application.demands) reconsider_nodes(cluster, *demand);
}

bool restore_container(Cluster& cluster, const Container& container) {
  if (cluster.containers.contains(container.id)) return true;
  Application* application = find_application(cluster, container.application);
  Node* node = find_node(cluster, container.node);
  if (application == nullptr || node == nullptr) return false;
  if (application->phase == Application::Phase::waiting) admit(cluster, *application);
  Partition& partition = partition_named(cluster, container.label());
  note_partition_asked(*application, partition);
  record(cluster, {container.size(), container.spec->unrounded, &partition},
         {.id = container.id,
          .application = application,
          .node = node,
          .ask = container.ask,
          .priority = container.priority(),
          .execution = container.execution,
          .master = container.master(),
          .granted = container.granted});
  node->lasting_until = Time::min();
  if (application->leaf->limits_unknown) infer_maximum(cluster, *application, *node->partition);
  if (container.execution == ExecutionType::opportunistic) cluster.grown_nodes.add(*node);
  cluster.next_container = std::max(cluster.next_container, ContainerId{container.id.value + 1});
  return true;
}

void release_container(Cluster& cluster, Allocation& container) {
  Application& application = *container.application;
  forget_victim(cluster, container);
  erase(cluster, container);
  if (application.waits_for_own_tasks) note_own_task_ended(cluster, application);
  forget_if_done(cluster, application);
}

void leave_queue(Cluster& cluster, Application& application) {
  count_application_as(cluster, application, Application::Counted::nowhere);
  application.accounts = {};
  Queue& leaf = *application.leaf;
  leaf.applications.erase(application.seniority);
  count_recovered_attempt(cluster, application, -1);
  if (--application.tenant->applications == 0) leaf.tenants.erase(application.spec.user);
  if (--application.person->applications == 0) cluster.people.erase(application.spec.user);
}

void reenter(Cluster& cluster, Application& application) {
  const bool was_running = application.phase == Application::Phase::running;
  if (was_running) application.phase = Application::Phase::waiting;
  join_queue(cluster, application);
  for (const auto& [id, demand] : application.demands) enter_lanes(cluster, *demand);
  for (Allocation* container : application.containers) charge(cluster, *container);
  if (was_running) {
    admit(cluster, application);
  } else if (application.phase == Application::Phase::waiting) {
    seek_admission(cluster, application);
  }
}

void recount_application(Cluster& cluster, Application& application) {
  using Counted = Application::Counted;
  Counted counted = Counted::waiting;
  if (application.phase == Application::Phase::finished) {
    counted = Counted::nowhere;
  } else if (application.phase == Application::Phase::running && application.masters_waiting == 0) {
    counted = Counted::running;
  }
  count_application_as(cluster, application, counted);
}

}  // namespace heddle::engine
