#include "actors/agent/isolation/supervisor_pool.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "actors/agent/isolation/kernel_stats.h"
#include "actors/agent/supervisor/processes.h"
#include "actors/agent/supervisor/small_files.h"
#include "tests/actors/agent/real_node.h"

namespace heddle {
namespace {

struct Supervisors : RealNode {
  std::filesystem::path run_of(const std::string& name) const { return folder.path / name; }

  SupervisorHandle start(const std::string& name, const std::string& script, RunSpec spec = {}) {
    spec.log_folder = folder.path / (name + "-logs");
    std::filesystem::create_directory(spec.log_folder);
    spec.log_limit_bytes = 1 << 20;
    spec.kill_delay_ms = 10'000;
    spec.folder = folder.path;
    spec.arguments = {"/bin/sh", "-c", script};
    return pool.start(run_of(name), std::move(spec));
  }

  static pid_t await_start(SupervisorHandle& handle) {
    EXPECT_TRUE(eventually([&] { return handle.status().started_at_micros != 0; }));
    return handle.status().supervisor;
  }

  RunStatus await_end(SupervisorHandle& handle) {
    EXPECT_TRUE(eventually([&] { return !handle.is_alive(); }));
    pool.take_back(handle);
    return handle.status();
  }

  RunStatus run(const std::string& name, const std::string& script, RunSpec spec = {}) {
    SupervisorHandle handle = start(name, script, std::move(spec));
    const RunStatus status = await_end(handle);
    pool.take_back(run_of(name));
    return status;
  }

  std::string output_of(const std::string& name) const {
    return read_small_file(folder.path / (name + "-logs") / "stdout");
  }

  SupervisorPool pool{HEDDLE_SUPERVISOR};
};

TEST_F(Supervisors, OneServesContainersInTurnAndCarriesNothingOver) {
  const std::string script = "ls /proc/$$/fd; echo $WORD; ";
  const RunStatus first = run("first", script + "exit 3", {.environment = {"WORD=one"}});
  const RunStatus second = run("second", script + "cat /proc/$PPID/cmdline", {.follower = 5});
  const RunStatus third = run("third", script, {.environment = {"WORD=three"}});

  EXPECT_EQ(second.supervisor, first.supervisor);
  EXPECT_EQ(third.supervisor, first.supervisor);
  EXPECT_EQ(WEXITSTATUS(first.wait_status), 3);
  EXPECT_EQ(second.wait_status, 0);
  EXPECT_EQ(output_of("first"), "0\n1\n2\none\n");
  EXPECT_THAT(output_of("second"), testing::StartsWith("0\n1\n2\n\nheddle-supervisor"));
  EXPECT_THAT(output_of("second"), testing::HasSubstr("second"));
  EXPECT_EQ(output_of("third"), "0\n1\n2\nthree\n");
}

TEST_F(Supervisors, AContainerIsNotChargedForTheCpuOfAnEarlierOne) {
  const pid_t first = run("busy",
                          "until [ $(cut -d ' ' -f 14 /proc/$$/stat) -ge 10 ]; do for i in $(seq "
                          "9999); do :; done; done")
                          .supervisor;
  SupervisorHandle idle = start("idle", "exec sleep 100");
  ASSERT_EQ(await_start(idle), first);
  EXPECT_LT(idle.measure(first).cpu, from_clock_ticks(10));
  idle.order(StopSignal::kill);
  await_end(idle);
}

TEST_F(Supervisors, AReusedFolderShowsNoStatusUntilItsSupervisorWritesOne) {
  run("first", "exit 3");
  // As an agent leaves it that dies before it has passed the folder on.
  std::filesystem::rename(run_of("spare-1"), run_of("second"));
  SupervisorHandle adopted(run_of("second"));
  EXPECT_FALSE(adopted.is_alive());
  EXPECT_EQ(adopted.status().supervisor, 0);
  EXPECT_EQ(adopted.status().end, RunStatus::End::none);
}

TEST_F(Supervisors, ASpareThatHasDiedIsReplaced) {
  const pid_t first = run("first", "true").supervisor;
  kill(first, SIGKILL);
  ASSERT_TRUE(eventually([&] { return !is_running(std::to_string(first)); }));
  EXPECT_NE(run("second", "echo ran").supervisor, first);
  EXPECT_EQ(output_of("second"), "ran\n");
}

TEST_F(Supervisors, ASignalToASpareStopsNoLaterContainer) {
  const pid_t first = run("first", "true").supervisor;
  kill(first, SIGTERM);
  ASSERT_TRUE(eventually([&] { return !is_running(std::to_string(first)); }));
  EXPECT_EQ(run("second", "echo ran").end, RunStatus::End::exited);
  EXPECT_EQ(output_of("second"), "ran\n");
}

TEST_F(Supervisors, AContainerDoesNotInheritAnEarlierOnesAutogroupPriority) {
  if (!std::filesystem::exists("/proc/self/autogroup")) GTEST_SKIP() << "no autogroups here";
  ASSERT_EQ(run("first", "echo 10 > /proc/$PPID/autogroup").wait_status, 0);
  run("second", "cat /proc/self/autogroup");
  EXPECT_THAT(output_of("second"), testing::EndsWith(" nice 0\n"));
}

TEST_F(Supervisors, SparesThatAreNotNeededGo) {
  const pid_t spare = run("first", "true").supervisor;
  ASSERT_TRUE(eventually([&] { return pool.drop_old_spares(), !pool.has_spares(); }));
  EXPECT_FALSE(read_process(spare));
  EXPECT_FALSE(std::filesystem::exists(run_of("spare-1")));
}

// Reading a process's file in /proc takes two calls, so any scan makes more calls than there are
// bystanders.
struct CrowdedMachine : Supervisors {
  static constexpr int64_t kBystanders = 200;

  CrowdedMachine() {
    while (std::ssize(bystanders) < kBystanders) {
      const pid_t child = fork();
      if (child < 0) break;
      if (child == 0) {
        closefrom(0);
        sleep(100);
        _exit(0);
      }
      bystanders.push_back(child);
    }
  }

  ~CrowdedMachine() override {
    for (const pid_t each : bystanders) kill(each, SIGKILL);
    for (const pid_t each : bystanders) waitpid(each, nullptr, 0);
  }

  static int64_t reads_by(const std::string& process) {
    return number_after(read_small_file("/proc/" + process + "/io"), "syscr:");
  }

  std::vector<pid_t> bystanders;
};

TEST_F(CrowdedMachine, MeasuringAndStoppingAContainerReadOnlyItsOwnProcesses) {
  SupervisorHandle handle = start("task", "sleep 100 & echo > ready; wait");
  const pid_t supervisor = await_start(handle);
  line_in("ready");

  const int64_t before = reads_by("thread-self");
  EXPECT_EQ(measure_tree(supervisor).processes.size(), 2);
  EXPECT_THAT(reads_by("thread-self") - before,
              testing::AllOf(testing::Gt(1), testing::Lt(kBystanders)));

  handle.order(StopSignal::terminate);
  EXPECT_EQ(await_end(handle).end, RunStatus::End::stopped);
  EXPECT_THAT(reads_by(std::to_string(supervisor)),
              testing::AllOf(testing::Gt(1), testing::Lt(kBystanders)));
}

TEST_F(CrowdedMachine, OneSearchFindsTheOrphansOfEveryContainer) {
  std::vector<SupervisorHandle> handles;
  for (const std::string name : {"first", "second"}) {
    handles.push_back(start(name, fmt::format("echo $$ > {}-pid; exec sleep 100", name)));
    line_in(name + "-pid");
    kill(await_start(handles.back()), SIGKILL);
    await_end(handles.back());
  }
  OrphanSearch search;
  EXPECT_TRUE(handles[0].kill_orphans(search));
  EXPECT_TRUE(is_running(line_in("second-pid")));

  const int64_t before = reads_by("thread-self");
  EXPECT_TRUE(handles[1].kill_orphans(search));
  EXPECT_LT(reads_by("thread-self") - before, kBystanders);
  EXPECT_TRUE(eventually(
      [&] { return !is_running(line_in("first-pid")) && !is_running(line_in("second-pid")); }));
}

TEST(Descendants, IncludeTheChildrenOfEveryThread) {
  const std::jthread forker([] {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    EXPECT_THAT(descendants_of(getpid()),
                testing::Contains(testing::Field(&ProcessInfo::pid, child)));
    waitpid(child, nullptr, 0);
  });
}

}  // namespace
}  // namespace heddle
