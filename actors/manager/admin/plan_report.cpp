#include "actors/manager/admin/plan_report.h"

#include <fmt/core.h>

#include "actors/manager/wire_lists.h"
#include "policies/lifecycle/attempts.h"

namespace heddle {
namespace {

constexpr size_t kMostListedChanges = 10'000;
constexpr size_t kMostListedOutcomes = 3'000;

template <class Item>
std::span<const Item> first_of(const std::vector<Item>& items, size_t most) {
  return std::span(items).first(std::min(items.size(), most));
}

void write_value(const SettingValue& value, wire::PlanReport::Value::Builder out) {
  if (const auto* amounts = std::get_if<NamedResources>(&value)) {
    to_wire(*amounts, out.initAmounts(amounts->size()));
  }
  if (const auto* integer = std::get_if<int64_t>(&value)) out.setInteger(*integer);
  if (const auto* number = std::get_if<double>(&value)) out.setNumber(*number);
  if (const auto* text = std::get_if<std::string>(&value)) out.setText(*text);
  if (const auto* flag = std::get_if<bool>(&value)) out.setFlag(*flag);
}

template <class Builder>
void write_setting_change(const SettingChange& change, Builder out) {
  out.setField(change.field);
  write_value(change.from, out.initFrom());
  write_value(change.to, out.initTo());
}

template <class Builder>
void write_foreseen(const ApplicationSpec& application, const NamedResources& resources,
                    Duration after, Builder out) {
  to_wire(application.id, out.initApplication());
  out.setUser(application.user);
  out.setQueue(application.queue);
  to_wire(resources, out.initResources(resources.size()));
  out.setAfterMicros(after.count());
}

void write_outcome(const ForeseenOutcome& outcome, const SchedulerSnapshot& snapshot,
                   const ResourceTypes& types, wire::PlanReport::Outcome::Builder out) {
  out.setTotalStarts(std::ssize(outcome.starts));
  out.setTotalVictims(std::ssize(outcome.victims));
  const auto starts = first_of(outcome.starts, kMostListedOutcomes);
  fill_list(out.initStarts(starts.size()), starts, [&](const ForeseenStart& start, auto entry) {
    write_foreseen(start.application, types.named(start.resources), start.after, entry);
    entry.setHoldsNothing(start.holds_nothing);
    entry.setContainers(start.containers);
    entry.setOpportunisticContainers(start.opportunistic_containers);
  });
  const auto victims = first_of(outcome.victims, kMostListedOutcomes);
  fill_list(
      out.initVictims(victims.size()), victims, [&](const ForeseenVictim& victim, auto entry) {
        const Container& container = victim.container;
        write_foreseen(victim.application, types.named(container.size()), victim.after, entry);
        entry.setContainer(container.id.value);
        const auto masters = snapshot.masters.find(container.application);
        if (masters != snapshot.masters.end()) {
          entry.setAttempt(attempt_of(container.id, masters->second));
        }
        entry.setMaster(container.master());
        entry.setNode(victim.node);
        entry.setReason(victim.reason);
        entry.setExplanation(victim.explanation);
        if (victim.beneficiary) to_wire(*victim.beneficiary, entry.initBeneficiary());
      });
}

}  // namespace

Message plan_report(const Preview& preview, const SchedulerSnapshot& snapshot,
                    const ResourceTypes& types, std::vector<std::string> warnings) {
  const auto queues = first_of(preview.queue_changes, kMostListedChanges);
  const auto nodes = first_of(preview.node_changes, kMostListedChanges);
  const size_t unlisted =
      preview.queue_changes.size() - queues.size() + preview.node_changes.size() - nodes.size();
  if (unlisted > 0) warnings.push_back(fmt::format("{} more changes are not listed.", unlisted));
  return Message::make<wire::Reply>([&](wire::Reply::Builder reply) {
    auto out = reply.initPlan();
    to_wire(warnings, out.initWarnings(warnings.size()));
    fill_list(out.initChanges(queues.size()), queues, [](const SettingChange& change, auto entry) {
      entry.setQueue(change.subject);
      entry.setLabel(change.label);
      write_setting_change(change, entry);
    });
    fill_list(out.initNodeChanges(nodes.size()), nodes,
              [](const SettingChange& change, auto entry) {
                entry.setNode(change.subject);
                write_setting_change(change, entry);
              });
    write_outcome(preview.caused, snapshot, types, out.initCaused());
    write_outcome(preview.anyway, snapshot, types, out.initAnyway());
    write_outcome(preview.averted, snapshot, types, out.initAverted());
    out.setHorizonMicros(preview.horizon.count());
  });
}

}  // namespace heddle
