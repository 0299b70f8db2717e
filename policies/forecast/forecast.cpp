#include "policies/forecast/forecast.h"

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/ledger/applications.h"
#include "policies/scheduler/ledger/copying.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/ledger/reload.h"
#include "policies/scheduler/pass.h"

namespace heddle::engine {
namespace {

constexpr size_t kForecastGrantsPerPass = 2048;
// Counted in things looked at: a round of preemption may look at every container.
constexpr int64_t kForecastEffort = 20'000'000;
constexpr int64_t kEffortOfPass = 200;
constexpr int64_t kEffortOfGrant = 10;

Ask ask_to_replace(const Allocation& lost) {
  const Application& application = *lost.application;
  if (const auto open = application.demands.find(lost.ask); open != application.demands.end()) {
    Ask ask = open->second->ask;
    ask.count = lost.master ? 1 : ask.count + 1;
    return ask;
  }
  const auto tally = application.grants_of_idle_asks.find(lost.ask);
  return {.id = lost.ask,
          .size = lost.size(),
          .label = lost.terms->asked_partition->label,
          .count = 1,
          .grants_seen = tally != application.grants_of_idle_asks.end() ? tally->second : 0,
          .priority = lost.priority,
          .master = lost.master,
          .needs_guarantee = lost.needs_guarantee,
          .unrounded = lost.terms->unrounded};
}

void list_node_changes(const NodeSpec& from, const NodeSpec& to, const ResourceTypes& types,
                       std::vector<TermChange>& changes) {
  const auto compare = [&](const char* field, const TermValue& before, const TermValue& after) {
    if (before != after) changes.push_back({from.name, "", field, before, after});
  };
  compare("capacity", types.named(from.capacity), types.named(to.capacity));
  compare("rack", from.rack, to.rack);
  compare("takes_work", from.takes_work, to.takes_work);
}

}  // namespace

Forecast::Forecast(const SchedulerSnapshot& snapshot)
    : snapshot_(snapshot), cluster_(cluster_from(snapshot)) {}

std::vector<TermChange> Forecast::apply(const ProposedChange& change) {
  std::vector<TermChange> changes;
  apply_plan(*cluster_, change.plan);
  for (const auto& node : cluster_->nodes) {
    if (!node || !change.node) continue;
    const std::optional<NodeSpec> spec = change.node(node->spec);
    if (!spec) {
      changes.push_back({node->spec.name, "", "member", true, false});
      dismiss(*node);
      continue;
    }
    const size_t before = changes.size();
    list_node_changes(node->spec, *spec, change.plan->types, changes);
    if (changes.size() > before) set_node(*cluster_, *spec);
  }
  settle(*cluster_);
  return changes;
}

void Forecast::dismiss(Node& node) {
  std::vector<ContainerId> held;
  for (const Allocation* container : node.containers) held.push_back(container->id);
  std::ranges::sort(held);
  for (const ContainerId id : held) {
    note_victim(id, "node_excluded", "The host lists keep its node out.", std::nullopt);
  }
  for (const ContainerId id : held) lose(id);
  remove_node(*cluster_, node);
}

Duration Forecast::run(Duration horizon) {
  std::vector<ContainerId> taken;
  for (const auto& [id, container] : cluster_->containers) {
    if (container->fate == Allocation::Fate::taken) taken.push_back(id);
  }
  std::ranges::sort(taken);
  Time now = snapshot_.now;
  for (int64_t effort = kForecastEffort; effort > 0; effort -= kEffortOfPass) {
    for (const ContainerId id : std::exchange(taken, {})) lose(id);
    const std::optional<Time> last_round = cluster_->preemption.last_round;
    const Decisions decisions = run_pass(*cluster_, now, kForecastGrantsPerPass);
    effort -= kEffortOfGrant * std::ssize(decisions.grants);
    if (cluster_->preemption.last_round != last_round) {
      effort -= std::ssize(cluster_->containers) + std::ssize(cluster_->applications) +
                std::ssize(cluster_->queues);
    }
    for (const Grant& grant : decisions.grants) {
      starts_[grant.id] = {grant.application, cluster_->containers.at(grant.id)->size(),
                           grant.execution, now - snapshot_.now};
    }
    for (const Preemption& preemption : decisions.preemptions) {
      if (preemption.step != Preemption::Step::taken) continue;
      note_victim(preemption.victim, preemption.reason, preemption.explanation,
                  preemption.beneficiary);
      taken.push_back(preemption.victim);
    }
    if (!taken.empty()) continue;
    if (!decisions.next_pass || *decisions.next_pass - snapshot_.now > horizon) return horizon;
    now = *decisions.next_pass;
  }
  return now - snapshot_.now;
}

void Forecast::note_victim(ContainerId id, std::string reason, std::string explanation,
                           std::optional<ApplicationId> beneficiary) {
  if (id >= snapshot_.next_container) return;
  const Allocation& victim = *cluster_->containers.at(id);
  victims_.try_emplace(
      id, ForeseenVictim{describe_container(victim), victim.application->spec,
                         victim.node->spec.name, std::move(reason), std::move(explanation),
                         beneficiary, cluster_->now - snapshot_.now});
}

void Forecast::lose(ContainerId id) {
  const auto found = cluster_->containers.find(id);
  if (found == cluster_->containers.end()) return;
  Allocation& lost = *found->second;
  const ApplicationId owner = lost.application->spec.id;
  if (lost.master) end_attempt(*lost.application, id);
  const Ask again = ask_to_replace(lost);
  starts_.erase(id);
  release_container(*cluster_, lost);
  if (Application* application = find_application(*cluster_, owner)) {
    set_ask(*cluster_, *application, again, cluster_->now);
  }
}

// Nobody can tell what the next master will ask for.
void Forecast::end_attempt(Application& application, ContainerId master) {
  while (!application.demands.empty()) {
    set_count(*cluster_, *application.demands.begin()->second, 0);
  }
  for (Allocation* container : std::vector(application.containers)) {
    if (container->id == master) continue;
    note_victim(container->id, "master_lost", "Its attempt ends with its master.", std::nullopt);
    starts_.erase(container->id);
    release_container(*cluster_, *container);
  }
}

}  // namespace heddle::engine
