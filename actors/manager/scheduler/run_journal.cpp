#include "actors/manager/scheduler/run_journal.h"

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
  batch_.begun.push_back({container.id, owner->second, container.size(), container.label(),
                          container.granted - waited, container.granted});
}

void RunJournal::used(ContainerId container, int64_t memory_mb, int64_t milli_vcores) {
  if (make_room()) batch_.used.push_back({container, memory_mb, milli_vcores});
}

void RunJournal::cut_short(ContainerId container) {
  if (make_room()) batch_.cut_short.push_back(container);
}

void RunJournal::ended(ContainerId container) {
  if (make_room()) batch_.ended.emplace_back(container, context_.now());
}

void RunJournal::take(wire::JournalTaken::Reader receipt) {
  if (receipt.getSequence() == sequence_) resender_.delivered();
  tick();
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
  std::vector<const Owner*> owners;
  absl::flat_hash_map<const Owner*, uint32_t> positions;
  fill_list(out.initBegun(batch_.begun.size()), batch_.begun, [&](const Begun& run, auto entry) {
    const auto [position, added] = positions.try_emplace(run.owner.get(), owners.size());
    if (added) owners.push_back(run.owner.get());
    entry.setContainer(run.container.value);
    entry.setOwner(position->second);
    entry.setSize(dense_wire(run.size));
    if (!run.label.empty()) entry.setLabel(run.label);
    entry.setAskedAt(to_micros(run.asked));
    entry.setGrantedAt(to_micros(run.granted));
  });
  fill_list(out.initOwners(owners.size()), owners, [](const Owner* owner, auto entry) {
    to_wire(owner->id, entry.initId());
    entry.setUser(owner->user);
    entry.setQueue(owner->queue);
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
