#include "policies/scheduler/ordering/ranking.h"

#include <algorithm>
#include <utility>

namespace heddle::engine {
namespace {

using Entry = Ranking::Entry;

// Puts `entry` in its place among the others, which close the gap at `gap`.
inline void slide(std::span<Entry> entries, Entry* gap, const Entry entry) {
  const Entry* first = entries.data();
  const Entry* last = &entries.back();
  for (; gap != first && entry.rank < gap[-1].rank; --gap) *gap = gap[-1];
  for (; gap != last && gap[1].rank < entry.rank; ++gap) *gap = gap[1];
  *gap = entry;
}

}  // namespace

inline void Ranking::Run::count(const Entry& entry) {
  wanted |= entry.wanted;
  if ((entry.wanted & kOddShape) != 0)
    odd_memory = std::min(odd_memory, entry.contender->odd_memory_);
}

inline void Ranking::Run::recount() {
  wanted = 0;
  odd_memory = INT32_MAX;
  for (const Entry& entry : entries) wanted |= entry.wanted;
  if ((wanted & kOddShape) == 0) return;
  for (const Entry& entry : entries) count(entry);
}

int64_t Ranking::odd_memory() const {
  return std::ranges::min_element(runs_, {}, &Run::odd_memory)->odd_memory;
}

inline Ranking::Run& Ranking::run_for(const Rank& rank) {
  if (runs_.size() == 1) return runs_.front();
  return *std::partition_point(runs_.begin(), runs_.end() - 1,
                               [&](const Run& run) { return run.entries.back().rank < rank; });
}

void Ranking::set(const Contender& contender, const Rank& rank, ShapeSet wanted,
                  int64_t odd_memory) {
  const Entry entry{rank, wanted, &contender};
  const ShapeSet before = std::exchange(contender.wanted_, wanted);
  const auto least = static_cast<int32_t>(std::min<int64_t>(odd_memory, INT32_MAX));
  const bool wants_same = std::exchange(contender.odd_memory_, least) == least && before == wanted;
  if (wants_same && (wanted == 0 || rank == contender.rank_)) return;
  if (before == 0) {
    if (wanted != 0) insert(entry);
  } else {
    Run& run = run_for(contender.rank_);
    Entry* place = run.entries.data();
    while (place->contender != &contender) ++place;
    if (wanted != 0 && &run_for(rank) == &run) {
      slide(run.entries, place, entry);
      if (!wants_same) recount(run);
    } else {
      erase(run, *place);
      if (wanted != 0) insert(entry);
    }
  }
  contender.rank_ = rank;
}

void Ranking::insert(Entry entry) {
  Run& run = run_for(entry.rank);
  Entry& gap = run.entries.emplace_back();
  slide(run.entries, &gap, entry);
  run.count(entry);
  wanted_ |= entry.wanted;
  if (run.entries.size() > kLongestRun) split(run);
}

void Ranking::erase(Run& run, const Entry& entry) {
  const auto place = run.entries.begin() + (&entry - run.entries.data());
  std::copy(place + 1, run.entries.end(), place);
  run.entries.pop_back();
  recount(run);
  if (&run != &runs_.back() && absorb_next(run)) return;
  if (&run != &runs_.front()) absorb_next(*(&run - 1));
}

void Ranking::split(Run& run) {
  const auto middle = run.entries.begin() + kLongestRun / 2;
  Run later{.entries = {middle, run.entries.end()}};
  run.entries.erase(middle, run.entries.end());
  run.recount();
  later.recount();
  runs_.insert(&run + 1, std::move(later));
}

bool Ranking::absorb_next(Run& run) {
  const Run& next = *(&run + 1);
  if (!run.entries.empty() && !next.entries.empty() &&
      run.entries.size() + next.entries.size() > kLongestRun / 2) {
    return false;
  }
  run.entries.insert(run.entries.end(), next.entries.begin(), next.entries.end());
  run.wanted |= next.wanted;
  run.odd_memory = std::min(run.odd_memory, next.odd_memory);
  runs_.erase(&next);
  return true;
}

void Ranking::recount(Run& run) {
  const ShapeSet before = run.wanted;
  run.recount();
  ShapeSet lost = before & ~run.wanted;
  for (auto other = runs_.begin(); lost != 0 && other != runs_.end(); ++other) {
    lost &= ~other->wanted;
  }
  wanted_ = (wanted_ | run.wanted) & ~lost;
}

}  // namespace heddle::engine
