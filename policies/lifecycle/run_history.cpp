#include "policies/lifecycle/run_history.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <ranges>
#include <utility>

#include "policies/model/prefetch.h"

namespace heddle {

uint32_t RunHistory::add_kind(TracedKind kind) {
  kinds_.push_back(std::move(kind));
  return static_cast<uint32_t>(kinds_.size() - 1);
}

void RunHistory::begin(const TracedRun& run) {
  if (sorted_ == runs_.size() && (runs_.empty() || runs_.back().id < run.id)) ++sorted_;
  runs_.push_back(run);
}

void RunHistory::sort() {
  if (sorted_ == runs_.size()) return;
  const auto rest = runs_.begin() + static_cast<ptrdiff_t>(std::exchange(sorted_, runs_.size()));
  std::ranges::stable_sort(rest, runs_.end(), {}, &TracedRun::id);
  std::ranges::inplace_merge(runs_, rest, {}, &TracedRun::id);
}

// Where the run is if no later id is missing.
TracedRun* RunHistory::guess(ContainerId id) {
  if (runs_.empty()) return nullptr;
  const uint64_t newer = runs_.back().id.value - id.value;
  return newer < runs_.size() ? &runs_[runs_.size() - 1 - newer] : nullptr;
}

void RunHistory::prefetch(ContainerId id) {
  if (const TracedRun* const run = guess(id)) heddle::prefetch(*run);
}

TracedRun* RunHistory::find_running(ContainerId id) {
  sort();
  TracedRun* const likely = guess(id);
  if (likely != nullptr && likely->id == id && likely->ended == Time::max()) return likely;
  for (TracedRun& run : std::ranges::equal_range(runs_, id, {}, &TracedRun::id)) {
    if (run.ended == Time::max()) return &run;
  }
  return nullptr;
}

void RunHistory::use(ContainerId id, int64_t memory_mb, int64_t milli_vcores) {
  TracedRun* const run = find_running(id);
  if (run == nullptr) return;
  const auto raise = [](int32_t& peak, int64_t used) {
    peak = static_cast<int32_t>(std::clamp<int64_t>(used, peak, INT32_MAX));
  };
  raise(run->used_memory_mb, memory_mb);
  raise(run->used_milli_vcores, milli_vcores);
}

void RunHistory::cut_short(ContainerId id) {
  cut_short_.insert(id);
  if (cut_short_.size() > 2 * ended_kept_) cut_short_.erase(cut_short_.begin());
}

void RunHistory::end(ContainerId id, Time when) {
  TracedRun* const run = find_running(id);
  if (run == nullptr) return;
  run->ended = when;
  ++ended_;
}

void RunHistory::trim() {
  if (ended_ <= trim_at_) return;
  sort();
  std::vector<Time> ends;
  ends.reserve(ended_);
  for (const TracedRun& run : runs_) {
    if (run.ended != Time::max()) ends.push_back(run.ended);
  }
  const auto first_kept = ends.end() - static_cast<ptrdiff_t>(ended_kept_);
  std::ranges::nth_element(ends, first_kept);
  ended_ -= std::erase_if(runs_, [&](const TracedRun& run) {
    if (run.ended >= *first_kept) return false;
    complete_since_ = std::max(complete_since_, run.ended);
    cut_short_.erase(run.id);
    return true;
  });
  sorted_ = runs_.size();
  trim_at_ = ended_ + ended_kept_ / 2;
  drop_unused_kinds();
}

void RunHistory::drop_unused_kinds() {
  std::deque<TracedKind> before = std::exchange(kinds_, {});
  std::vector<std::optional<uint32_t>> positions(before.size());
  for (TracedRun& run : runs_) {
    std::optional<uint32_t>& position = positions[run.kind];
    if (!position) position = add_kind(std::move(before[run.kind]));
    run.kind = *position;
  }
}

std::vector<const TracedRun*> RunHistory::newest_first() {
  sort();
  std::vector<const TracedRun*> runs;
  runs.reserve(runs_.size());
  for (const TracedRun& run : std::views::reverse(runs_)) runs.push_back(&run);
  std::ranges::stable_sort(runs, std::greater(), &TracedRun::ended);
  return runs;
}

}  // namespace heddle
