#include <gmock/gmock.h>

#include "actors/agent/supervisor/small_files.h"
#include "policies/model/exit_status.h"
#include "tests/actors/agent/hadoop_node.h"

namespace heddle {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;

struct ExitCauses : HadoopNode {
  // Plain files stand in for a delegated cgroup. Returns the folder of the first container's.
  Path use_mock_cgroup() {
    const std::string first = "cgroup/containers/" + container_name(kTestApplication, {1});
    for (const std::string& group :
         {std::string("cgroup"), std::string("cgroup/containers"), first}) {
      for (const char* name : {"cgroup.type", "cgroup.procs", "cgroup.subtree_control", "cpu.max",
                               "cpu.weight", "memory.low", "memory.max", "memory.oom.group"}) {
        write(group + "/" + name, "");
      }
    }
    write("cgroup/cgroup.controllers", "cpu memory\n");
    machine_settings.cgroups.subtree = folder.path / "cgroup";
    return folder.path / first;
  }
  ContainerRecord end_with_memory_events(const std::string& events, const std::string& script) {
    write(use_mock_cgroup() / "memory.events", events);
    boot();
    return outcome(start(running(script)));
  }
};

TEST_F(ExitCauses, AShellsStatusesAndSignalsAreExplainedForTasksAndContainers) {
  boot();
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"kill -KILL $$", 137, "out of memory"},
      {"sh -c 'kill -KILL $$'; exit $?", 137, "signal 9 (SIGKILL)"},
      {"kill -TERM $$", 143, "signal 15 (SIGTERM). Heddle did not send it"},
      {"exit 143", 143, "(SIGTERM)"},
      {"exit 134", 134, "(SIGABRT). The program aborted"},
      {"exit 139", 139, "(SIGSEGV). The program crashed"},
      {"/etc/passwd", 126, "executable"},
      {"no-such-program", 127, "is not found"}};
  uint64_t task = 100;
  for (const auto& [script, status, words] : cases) {
    launch(script, {.id = ++task});
    for (const uint64_t id : {task, start(running(script))}) {
      EXPECT_EQ(outcome(id).exit_status, status) << script;
      EXPECT_THAT(outcome(id).diagnostics, HasSubstr(words));
    }
  }
  launch("exit 200", {.id = ++task});
  EXPECT_EQ(outcome(task).diagnostics, "");
}

TEST_F(ExitCauses, TheCgroupShowsAKillAtTheContainersLimitWhateverItsParentSays) {
  const ContainerRecord ended =
      end_with_memory_events("oom 1\noom_kill 1\n", "echo last words >&2; exit 1");
  EXPECT_EQ(ended.exit_status, exit_status::kOverMemory);
  EXPECT_THAT(ended.diagnostics, AllOf(HasSubstr("limit of 1024 MiB"), EndsWith("last words")));
}

TEST_F(ExitCauses, TheCgroupShowsAKillForTheMachinesMemory) {
  const ContainerRecord ended = end_with_memory_events("oom 0\noom_kill 1\n", "kill -9 $$");
  EXPECT_EQ(ended.exit_status, 137);
  EXPECT_THAT(ended.diagnostics, HasSubstr("OOM killer (SIGKILL) because the machine ran out"));
}

TEST_F(ExitCauses, TheCgroupShowsThatMemoryWasNotTheCause) {
  EXPECT_THAT(end_with_memory_events("oom 0\noom_kill 0\n", "kill -9 $$").diagnostics,
              HasSubstr("Neither Heddle nor the kernel's OOM killer"));
}

TEST_F(ExitCauses, AContainerHasAWeightAndNoCapOnCpu) {
  const Path group = use_mock_cgroup();
  boot();
  launch("true", {.vcores = 4});
  EXPECT_EQ(outcome().exit_status, 0);
  EXPECT_EQ(read_small_file(group / "cpu.weight"), "400");
  EXPECT_EQ(read_small_file(group / "cpu.max"), "");
}

TEST_F(ExitCauses, StrictUseCapsItsCpuAtItsVcores) {
  const Path group = use_mock_cgroup();
  machine_settings.cgroups.limits_cpu = true;
  boot();
  launch("true", {.vcores = 4});
  EXPECT_EQ(outcome().exit_status, 0);
  EXPECT_EQ(read_small_file(group / "cpu.max"), "400000 100000");
}

TEST_F(ExitCauses, TheTailIsOfTheLatestLogThatMatchesAndBeginsAtACharacter) {
  machine_settings.error_log_pattern = "{*.log,*.trace}";
  machine_settings.error_tail_bytes = 8;
  boot();
  const std::string script =
      "cd $LOG_DIRS; echo old > z.log; touch -d yesterday z.log; printf '€€€€' > a.trace; "
      "echo unmatched >&2; exit 1";
  EXPECT_EQ(outcome(start(running(script))).diagnostics,
            "Exited with status 1.\nThe end of a.trace:\n€€");
}

TEST_F(ExitCauses, DiagnosticsKeepTheirLastCharacters) {
  machine_settings.most_diagnostics_characters = 5;
  boot();
  EXPECT_EQ(outcome(start(running("printf 'one 😀😀é€😀' >&2; exit 1"))).diagnostics, "é€😀");
}

}  // namespace
}  // namespace heddle
