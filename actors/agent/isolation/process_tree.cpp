#include "actors/agent/isolation/process_tree.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <tuple>
#include <utility>

#include "actors/agent/isolation/kernel_stats.h"
#include "actors/agent/supervisor/small_files.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

int64_t resident_kib(pid_t pid) {
  const std::string status = read_small_file(process_file(pid, "status"));
  return number_after(status, "RssAnon:") + number_after(status, "RssShmem:");
}

// The proportional set size, which splits each page among the processes that share it. It is slow,
// as the kernel walks the page tables.
int64_t proportional_kib(pid_t pid) {
  const std::string rollup = read_small_file(process_file(pid, "smaps_rollup"));
  if (rollup.empty()) return resident_kib(pid);
  return number_after(rollup, "Pss_Anon:") + number_after(rollup, "Pss_Shmem:");
}

// True between vfork and exec, when the kernel reports the same memory in full for both processes.
bool borrows_parents_memory(const ProcessInfo& process) {
  return process.forked_without_exec &&
         syscall(SYS_kcmp, process.pid, process.parent, KCMP_VM, 0, 0) == 0;
}

}  // namespace

Duration from_clock_ticks(int64_t ticks) {
  return Duration(ticks * 1'000'000 / sysconf(_SC_CLK_TCK));
}

MeasuredTree measure_tree(pid_t supervisor) {
  const auto root = read_process(supervisor);
  if (!root) return {};
  std::vector<ProcessInfo> tree = descendants_of(*root);
  int64_t ticks = root->reaped_cpu_ticks;
  int64_t kib = 0;
  for (const ProcessInfo& process : tree) {
    ticks += process.own_cpu_ticks + process.reaped_cpu_ticks;
    if (process.dead || borrows_parents_memory(process)) continue;
    kib += tree.size() == 1 ? resident_kib(process.pid) : proportional_kib(process.pid);
  }
  return {{kib << 10, from_clock_ticks(ticks)}, std::move(tree)};
}

void signal_program(pid_t supervisor, int signal, Recipients recipients) {
  const std::vector<ProcessInfo> tree = descendants_of(supervisor);
  // Orphans become the supervisor's children too, but they are younger.
  const auto program = std::ranges::min_element(tree, {}, [&](const ProcessInfo& each) {
    return std::tuple(each.parent != supervisor, each.start_ticks, each.pid);
  });
  if (program == tree.end()) return;
  kill(recipients == Recipients::program ? program->pid : -program->pid, signal);
}

void OrphanSearch::read_processes() {
  for (const pid_t pid : ids_in("/proc")) {
    const auto process = read_process(pid);
    if (!process || pid == getpid()) continue;
    by_session_[process->session].emplace(pid, process->start_ticks);
    const std::string environment = read_small_file(process_file(pid, "environ"));
    for (const std::string& variable : split_list(environment, '\0')) {
      if (variable.starts_with(kRunMarker))
        by_variable_[variable].emplace(pid, process->start_ticks);
    }
  }
}

bool OrphanSearch::kill(OrphanMarks& marks) {
  if (!std::exchange(has_read_, true)) read_processes();
  marks.seen.merge(by_variable_[marks.variable]);
  if (marks.session != 0) marks.seen.merge(by_session_[marks.session]);
  std::map<pid_t, ProcessInfo> victims;
  for (const auto& [pid, start_ticks] : marks.seen) {
    const auto process = victims.contains(pid) ? std::nullopt : read_process(pid);
    if (!process || process->start_ticks != start_ticks) continue;
    victims.emplace(pid, *process);
    for (const ProcessInfo& member : descendants_of(*process)) victims.emplace(member.pid, member);
  }
  bool killed = false;
  for (const auto& [pid, victim] : victims) {
    marks.seen.emplace(pid, victim.start_ticks);
    if (!victim.dead) killed |= ::kill(pid, SIGKILL) == 0;
  }
  return killed;
}

}  // namespace heddle
