#include "actors/manager/scheduler/run_journal.h"

#include <algorithm>
#include <set>

#include "actors/manager/trace_recorder.h"
#include "actors/manager/wire_lists.h"

namespace heddle {
namespace {

constexpr Duration kJournalDelay = std::chrono::milliseconds(500);
constexpr size_t kFullJournal = 8192;  // Sent early at this size, to keep serializing it quick.
constexpr size_t kMostJournalEntries = 500'000;

}  // namespace

RunJournal::RunJournal(Context& context, Alarm& alarm)
    : context_(context),
      alarm_(alarm),
      recorded_(context.exists(kTraceRecorder)),
      resender_(context, alarm, kTraceRecorder) {}

void RunJournal::application_entered(ApplicationId id, std::string user, std::string queue) {
  if (!recorded_) return;
  owners_[id] = std::make_shared<const Owner>(Owner{id, std::move(user), std::move(queue)});
}

bool RunJournal::make_room() {
  if (!recorded_) return false;
  if (batch_.entries == kMostJournalEntries) batch_ = {.after_gap = true};
  if (++batch_.entries == 1 || batch_.entries == kFullJournal) {
    batch_.due = context_.now() + (batch_.entries == 1 ? kJournalDelay : Duration{});
    alarm_.set_for(batch_.due);
  }
  return true;
}

void RunJournal::begun(const Container& container, Duration waited) {
  const auto owner = owners_.find(container.application);
  if (owner == owners_.end() || !make_room()) return;
  const auto [kind, added] = batch_.kind_positions.try_emplace(
      {owner->second.get(), container.spec.get()}, batch_.kinds.size());
  if (added) batch_.kinds.push_back({owner->second, container.spec});
  batch_.begun.push_back(
      {container.id, kind->second, container.granted - waited, container.granted});
}

void RunJournal::used(ContainerId container, int64_t memory_mb, int64_t milli_vcores) {
  if (make_room()) batch_.used.push_back({container, memory_mb, milli_vcores});
}

void RunJournal::cut_short(ContainerId container) {
  if (make_room()) batch_.cut_short.push_back(container);
}

void RunJournal::ended(ContainerId container, Time when) {
  if (make_room()) batch_.ended.emplace_back(container, when);
}

void RunJournal::take(wire::JournalTaken::Reader receipt, const Scheduler& scheduler) {
  if (receipt.getSequence() == sequence_) resender_.delivered();
  if (recorder_ && receipt.getRecorder() > *recorder_) start_over(scheduler);
  recorder_ = std::max(recorder_.value_or(0), receipt.getRecorder());
  tick();
}

void RunJournal::start_over(const Scheduler& scheduler) {
  batch_ = {.after_gap = true};
  // In order, so that a simulation's run depends on its seed alone.
  std::set<ApplicationId> applications;
  for (const auto& [id, owner] : owners_) applications.insert(id);
  for (const ApplicationId id : applications) {
    for (const Container& container : scheduler.containers_of(id)) begun(container, {});
  }
}

void RunJournal::tick() {
  resender_.tick();
  if (batch_.entries == 0 || !resender_.idle()) return;
  if (context_.now() < batch_.due) return alarm_.set_for(batch_.due);
  ++sequence_;
  resender_.send(Message::make<wire::RunJournal>([this](auto out) { write(out); }));
  batch_ = {};
}

void RunJournal::write(wire::RunJournal::Builder out) const {
  out.setSequence(sequence_);
  out.setAfterGap(batch_.after_gap);
  fill_list(out.initBegun(batch_.begun.size()), batch_.begun, [](const Begun& run, auto entry) {
    entry.setContainer(run.container.value);
    entry.setKind(run.kind);
    entry.setAskedAt(to_micros(run.asked));
    entry.setGrantedAt(to_micros(run.granted));
  });
  fill_list(out.initKinds(batch_.kinds.size()), batch_.kinds, [](const Kind& kind, auto entry) {
    to_wire(kind.owner->id, entry.initId());
    entry.setUser(kind.owner->user);
    entry.setQueue(kind.owner->queue);
    entry.setSize(dense_wire(kind.spec->size));
    entry.setLabel(kind.spec->label);
  });
  fill_list(out.initUsed(batch_.used.size()), batch_.used, [](const Used& use, auto entry) {
    entry.setContainer(use.container.value);
    entry.setMemoryMb(use.memory_mb);
    entry.setMilliVcores(use.milli_vcores);
  });
  fill_ids(out.initCutShort(batch_.cut_short.size()), batch_.cut_short);
  fill_list(out.initEnded(batch_.ended.size()), batch_.ended, [](const auto& end, auto entry) {
    entry.setContainer(end.first.value);
    entry.setAt(to_micros(end.second));
  });
}

}  // namespace heddle
