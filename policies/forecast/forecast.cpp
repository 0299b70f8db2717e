#include "policies/forecast/forecast.h"

namespace heddle {
namespace {

constexpr size_t kForecastGrantsPerPass = 2048;
// Counted in things looked at: a round of preemption may look at every container.
constexpr int64_t kForecastEffort = 20'000'000;
constexpr int64_t kEffortOfPass = 200;
constexpr int64_t kEffortOfGrant = 10;

void list_node_changes(const NodeSpec& from, const NodeSpec& to, const ResourceTypes& types,
                       std::vector<SettingChange>& changes) {
  const auto compare = [&](const char* field, const SettingValue& before,
                           const SettingValue& after) {
    if (before != after) changes.push_back({from.name, "", field, before, after});
  };
  compare("capacity", types.named(from.capacity), types.named(to.capacity));
  compare("rack", from.rack, to.rack);
  compare("takes_work", from.takes_work, to.takes_work);
}

}  // namespace

Forecast::Forecast(const SchedulerSnapshot& snapshot)
    : snapshot_(snapshot), scheduler_(snapshot), now_(snapshot.now) {
  for (const SchedulerSnapshot::Partition& partition : snapshot.partitions) {
    for (const SchedulerSnapshot::Node& node : partition.nodes) nodes_.emplace(node.id, &node.spec);
  }
  for (const SchedulerSnapshot::Application& application : snapshot.applications) {
    applications_.emplace(application.spec.id, &application.spec);
  }
}

std::vector<SettingChange> Forecast::apply(const ProposedChange& change) {
  std::vector<SettingChange> changes;
  scheduler_.set_plan(change.plan);
  if (!change.node) return changes;
  for (const auto& [id, node] : nodes_) {
    const std::optional<NodeSpec> spec = change.node(*node);
    if (!spec) {
      changes.push_back({node->name, "", "member", true, false});
      dismiss(id);
      continue;
    }
    const size_t before = changes.size();
    list_node_changes(*node, *spec, change.plan->types, changes);
    if (changes.size() > before) scheduler_.set_node(*spec);
  }
  return changes;
}

void Forecast::dismiss(NodeId node) {
  const std::vector<Container> held = scheduler_.containers_on(node);
  for (const Container& container : held)
    note_victim(container.id, "node_excluded", "The host lists keep its node out.", std::nullopt);
  for (const Container& container : held) lose(container.id);
  scheduler_.remove_node(node);
}

Duration Forecast::run(Duration horizon) {
  std::vector<ContainerId> taken;
  for (const SchedulerSnapshot::Victim& victim : snapshot_.victims) {
    if (victim.taken) taken.push_back(victim.id);
  }
  for (int64_t effort = 0; effort + scheduler_.preemption_effort() < kForecastEffort;
       effort += kEffortOfPass) {
    for (const ContainerId id : std::exchange(taken, {})) lose(id);
    const Decisions decisions = scheduler_.pass(now_, kForecastGrantsPerPass);
    effort += kEffortOfGrant * std::ssize(decisions.grants);
    for (const Grant& grant : decisions.grants) {
      starts_[grant.id] = {grant.application, scheduler_.find(grant.id)->size(), grant.execution,
                           now_ - snapshot_.now};
    }
    for (const Preemption& preemption : decisions.preemptions) {
      if (preemption.step != Preemption::Step::taken) continue;
      note_victim(preemption.victim, preemption.reason, preemption.explanation,
                  preemption.beneficiary);
      taken.push_back(preemption.victim);
    }
    if (!taken.empty()) continue;
    if (!decisions.next_pass || *decisions.next_pass - snapshot_.now > horizon) return horizon;
    now_ = *decisions.next_pass;
  }
  return now_ - snapshot_.now;
}

void Forecast::note_victim(ContainerId id, std::string reason, std::string explanation,
                           std::optional<ApplicationId> beneficiary) {
  if (id >= snapshot_.next_container) return;
  const Container victim = *scheduler_.find(id);
  victims_.try_emplace(
      id,
      ForeseenVictim{victim, *applications_.at(victim.application), nodes_.at(victim.node)->name,
                     std::move(reason), std::move(explanation), beneficiary, now_ - snapshot_.now});
}

void Forecast::lose(ContainerId id) {
  const std::optional<Container> lost = scheduler_.find(id);
  if (!lost) return;
  if (lost->master()) end_attempt(*lost);
  const Ask again = *scheduler_.ask_to_replace(id);
  starts_.erase(id);
  scheduler_.release(id);
  scheduler_.set_ask(lost->application, again, now_);
}

// Nobody can tell what the next master will ask for.
void Forecast::end_attempt(const Container& master) {
  scheduler_.withdraw_asks(master.application);
  for (const Container& container : scheduler_.containers_of(master.application)) {
    if (container.id == master.id) continue;
    note_victim(container.id, "master_lost", "Its attempt ends with its master.", std::nullopt);
    starts_.erase(container.id);
    scheduler_.release(container.id);
  }
}

}  // namespace heddle
