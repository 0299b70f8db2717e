#include "actors/manager/task_table.h"

#include "actors/runtime/exit_status.h"

namespace heddle {
namespace {

// A task that is lost this often is the likely cause: it kills its supervisor, or its machine.
constexpr uint8_t kFreeLosses = 10;

}  // namespace

TaskTable::TaskTable(const std::vector<uint32_t>& group_sizes, uint32_t retries)
    : retries_(retries) {
  for (uint32_t group = 0; group < group_sizes.size(); ++group) {
    group_starts_.push_back(size());
    tasks_.resize(tasks_.size() + group_sizes[group], {.group = group});
  }
}

AskId TaskTable::ask_of(uint32_t task) const {
  const bool insists = tasks_[task].evictions >= kEvictionsBeforeGuarantee;
  return AskId{tasks_[task].group * 2 + (insists ? 1 : 0)};
}

void TaskTable::wait(uint32_t task) {
  waiting_[ask_of(task)].insert(task);
  grown_.insert(ask_of(task));
}

void TaskTable::open_group(size_t group) {
  for (uint32_t task = group_starts_[group]; task < size() && tasks_[task].group == group; ++task) {
    if (!tasks_[task].placed_before) wait(task);
  }
}

std::optional<uint32_t> TaskTable::place(AskId ask) {
  const auto tasks = waiting_.find(ask);
  if (tasks == waiting_.end()) return std::nullopt;
  const uint32_t task = *tasks->second.begin();
  place_task(task);
  return task;
}

void TaskTable::place_task(uint32_t task) {
  tasks_.at(task).placed_before = true;
  const auto tasks = waiting_.find(ask_of(task));
  if (tasks == waiting_.end()) return;
  tasks->second.erase(task);
  if (tasks->second.empty()) waiting_.erase(tasks);
}

void TaskTable::end(uint32_t task, int32_t status, bool started) {
  Task& state = tasks_[task];
  if (status == 0) {
    ++succeeded_;
    return;
  }
  const bool evicted = status == exit_status::kEvicted;
  const bool lost = status == exit_status::kAborted && started;
  const bool blameless = evicted || status == exit_status::kPreempted ||
                         status == exit_status::kKilledByManager ||
                         (status == exit_status::kAborted && (!lost || state.losses < kFreeLosses));
  if (evicted && state.evictions < kEvictionsBeforeGuarantee) ++state.evictions;
  if (lost) ++state.losses;
  if (!blameless && ++state.failures > retries_) {
    ++failed_;
    return;
  }
  wait(task);
}

int64_t TaskTable::waiting(AskId ask) const {
  const auto tasks = waiting_.find(ask);
  return tasks == waiting_.end() ? 0 : std::ssize(tasks->second);
}

std::vector<AskId> TaskTable::waiting_asks() const {
  std::vector<AskId> asks;
  asks.reserve(waiting_.size());
  for (const auto& [ask, tasks] : waiting_) asks.push_back(ask);
  return asks;
}

}  // namespace heddle
