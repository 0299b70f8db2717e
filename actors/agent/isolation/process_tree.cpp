#include "actors/agent/isolation/process_tree.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "actors/agent/isolation/kernel_stats.h"
#include "actors/agent/supervisor/small_files.h"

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

bool has_variable(pid_t pid, const std::string& variable) {
  const std::string environment = '\0' + read_small_file(process_file(pid, "environ"));
  return environment.find('\0' + variable + '\0') != std::string::npos;
}

}  // namespace

Consumption measure_tree(const ProcessTable& table, pid_t supervisor) {
  const auto root = table.processes().find(supervisor);
  if (root == table.processes().end()) return {};
  const std::vector<ProcessInfo> tree = table.descendants(supervisor);
  int64_t ticks = root->second.reaped_cpu_ticks;
  int64_t kib = 0;
  for (const ProcessInfo& process : tree) {
    ticks += process.own_cpu_ticks + process.reaped_cpu_ticks;
    if (process.dead || borrows_parents_memory(process)) continue;
    kib += tree.size() == 1 ? resident_kib(process.pid) : proportional_kib(process.pid);
  }
  return {kib << 10, Duration(ticks * 1'000'000 / sysconf(_SC_CLK_TCK))};
}

bool kill_orphans(OrphanMarks& marks) {
  const ProcessTable table;
  std::set<pid_t> victims;
  for (const auto& [pid, process] : table.processes()) {
    const bool marked = marks.seen.contains({pid, process.start_ticks}) ||
                        (marks.session != 0 && process.session == marks.session) ||
                        has_variable(pid, marks.variable);
    if (!marked || pid == getpid()) continue;
    std::vector<ProcessInfo> family = table.descendants(pid);
    family.push_back(process);
    for (const ProcessInfo& member : family) {
      marks.seen.emplace(member.pid, member.start_ticks);
      if (!member.dead) victims.insert(member.pid);
    }
  }
  bool killed = false;
  for (const pid_t pid : victims) killed |= kill(pid, SIGKILL) == 0;
  return killed;
}

}  // namespace heddle
