#include <gmock/gmock.h>
#include <kj/common.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "actors/agent/supervisor/small_files.h"
#include "policies/model/exit_status.h"
#include "policies/model/input_error.h"
#include "tests/actors/agent/real_node.h"

namespace heddle {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// Children that try to get away: one in a session of its own, and one orphaned with no environment.
const std::string kRunaways =
    "setsid sh -c 'trap \"\" TERM; echo $$ > one; exec sleep 100' & "
    "(env -i /bin/sh -c 'echo $$ > two; exec /bin/sleep 100' &); "
    "until [ -s one ] && [ -s two ]; do sleep 0.01; done; ";
const std::string kAwaitGo = "for i in $(seq 6000); do [ -e go ] && break; sleep 0.01; done; ";

struct RealAgent : RealNode {
  void go() const { std::ofstream(folder.path / "go").put('\n'); }

  std::string refusal() const {
    try {
      const RealMachine machine(machine_settings);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  }

  std::vector<fs::path> find(const std::string& root, const std::string& part) const {
    std::vector<fs::path> found;
    std::error_code gone;
    for (fs::recursive_directory_iterator entry(folder.path / root, gone), end; entry != end;
         entry.increment(gone)) {
      if (entry->path().filename().string().find(part) != std::string::npos)
        found.push_back(*entry);
    }
    return found;
  }
};

TEST_F(RealAgent, RunsAProgramAndKeepsBothOfItsLogsPastForgetAndARestart) {
  boot();
  launch("echo out; echo err >&2; exit 3");
  EXPECT_EQ(outcome().exit_status, 3);
  EXPECT_NE(outcome().started_at, Time{});
  tell(forget_order(1));
  halt();
  boot();
  EXPECT_EQ(log().text, "out\n");
  EXPECT_EQ(log(1, wire::LogStream::ERROR).text, "err\n");
  EXPECT_TRUE(log(2).missing);
}

TEST_F(RealAgent, GivesAProgramACleanStart) {
  std::signal(SIGPIPE, SIG_IGN);
  boot();
  tell(launch_order({.id = 1, .arguments = {"grep", "^Sig[BI]", "/proc/self/status"}}));
  launch("ls /proc/$$/fd; readlink /proc/$$/fd/0; pwd", {.id = 2});
  tell(launch_order({.id = 3, .arguments = {"printf", "%s|", "a b", "", "$HOME", "\xff*"}}));
  for (const uint64_t id : {1, 2, 3}) EXPECT_EQ(outcome(id).exit_status, 0);
  EXPECT_EQ(log(1).text, "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
  EXPECT_EQ(log(2).text, "0\n1\n2\n/dev/null\n" + folder.path.string() + "\n");
  EXPECT_EQ(log(3).text, "a b||$HOME|\xff*|");
}

TEST_F(RealAgent, SetsItsVariablesOverTheCallersAndWritesNoneToDisk) {
  settings.capacity.push_back({"yarn.io/gpu", 2});
  machine_settings.has_gpus = true;
  boot();
  const std::string script =
      "echo $HEDDLE_TASK_INDEX $HEDDLE_APPLICATION_ID $CONTAINER_ID [$CUDA_VISIBLE_DEVICES]; "
      "[ $TMPDIR = $HEDDLE_SCRATCH_DIR ] && [ -d $TMPDIR ] && ! grep -rqD skip $SECRET .";
  const std::vector<std::string> environment{"SECRET=swordfish", "TMPDIR=/none",
                                             "CUDA_VISIBLE_DEVICES=7"};
  launch(script, {.id = 1, .gpus = 2, .environment = environment});
  launch(script, {.id = 2, .environment = environment});
  EXPECT_EQ(outcome(1).exit_status, 0);
  EXPECT_EQ(outcome(2).exit_status, 0);
  EXPECT_EQ(log(1).text,
            "1 application_1700000000000_0001 container_e00_1700000000000_0001_01_000001 [0,1]\n");
  EXPECT_THAT(log(2).text, HasSubstr(" []\n"));
}

TEST_F(RealAgent, NamesAMissingProgramOrFolder) {
  boot();
  tell(launch_order({.id = 1, .arguments = {"sh"}, .environment = {"PATH=/nowhere"}}));
  tell(launch_order({.id = 2, .arguments = {"true"}, .folder = "/no/such/folder"}));
  tell(launch_order({.id = 3, .arguments = {"/etc/passwd"}}));
  tell(launch_order({.id = 4}));
  for (const uint64_t id : {1, 2, 3, 4}) {
    EXPECT_EQ(outcome(id).exit_status, exit_status::kLaunchFailed);
    EXPECT_EQ(outcome(id).started_at, Time{});
  }
  EXPECT_THAT(outcome(1).diagnostics, HasSubstr("Cannot run sh: no such program"));
  EXPECT_THAT(outcome(2).diagnostics, HasSubstr("/no/such/folder"));
  EXPECT_EQ(outcome(3).diagnostics, "Cannot run /etc/passwd: Permission denied.");
}

TEST_F(RealAgent, ReportsTheSignalThatEndedAProgram) {
  boot();
  launch("kill -USR1 0");
  EXPECT_EQ(outcome().exit_status, 128 + SIGUSR1);
}

TEST_F(RealAgent, KillsWhatAProgramLeavesBehind) {
  boot();
  launch(kRunaways + "exit 5");
  EXPECT_EQ(outcome().exit_status, 5);
  EXPECT_FALSE(is_running(line_in("one")) || is_running(line_in("two")));
}

TEST_F(RealAgent, StopsAWholeTreeWithSigtermFirst) {
  machine_settings.kill_delay = std::chrono::seconds(1);
  boot();
  launch(kRunaways + "trap 'echo bye; exit 0' TERM; echo > ready; while :; do sleep 0.1; done");
  line_in("ready");
  tell(stop_order(1, exit_status::kPreempted));
  EXPECT_EQ(outcome().exit_status, exit_status::kPreempted);
  EXPECT_EQ(log().text, "bye\n");
  EXPECT_FALSE(is_running(line_in("one")) || is_running(line_in("two")));
}

TEST_F(RealAgent, CleansUpAfterASupervisorThatWasKilled) {
  boot();
  launch(kRunaways + "echo $PPID > supervisor; sleep 100");
  kill(std::stoi(line_in("supervisor")), SIGKILL);
  EXPECT_EQ(outcome().exit_status, exit_status::kAborted);
  EXPECT_FALSE(is_running(line_in("one")) || is_running(line_in("two")));
}

TEST_F(RealAgent, CleansUpAfterASupervisorThatWasKilledWhileItWasAway) {
  boot();
  launch("setsid sleep 100 & echo $! > child; echo $PPID > supervisor; wait");
  const std::string supervisor = line_in("supervisor");
  halt();
  kill(std::stoi(supervisor), SIGKILL);
  ASSERT_TRUE(eventually([&] { return !is_running(supervisor); }));
  boot();
  EXPECT_EQ(outcome().exit_status, exit_status::kAborted);
  EXPECT_FALSE(is_running(line_in("child")));
}

TEST_F(RealAgent, AdoptsRunningContainersAndExitStatusesFromTheGap) {
  boot();
  launch("echo $PPID > supervisor; " + kAwaitGo + "echo late; exit 7", {.id = 1});
  launch("echo $$ > sleeper; exec sleep 100", {.id = 2});
  const std::string supervisor = line_in("supervisor");
  const std::string sleeper = line_in("sleeper");
  halt();
  go();
  ASSERT_TRUE(eventually([&] { return !is_running(supervisor); }));
  boot();
  EXPECT_EQ(outcome(1).exit_status, 7);
  EXPECT_EQ(log(1).text, "late\n");
  EXPECT_TRUE(is_running(sleeper));
  tell(stop_order(2, exit_status::kKilledByManager));
  EXPECT_EQ(outcome(2).exit_status, exit_status::kKilledByManager);
  EXPECT_FALSE(is_running(sleeper));
}

TEST_F(RealAgent, RunsEachOfManyContainersOnceThroughRestarts) {
  constexpr uint64_t kCount = 120;
  for (uint64_t round = 1; round <= 6; ++round) {
    halt();
    boot();
    for (uint64_t id = 1; id <= round * kCount / 6; ++id) {
      launch("echo >> ran-$HEDDLE_TASK_INDEX", {.id = id});
    }
    ASSERT_TRUE(eventually([&] { return heard().status.size() == round * kCount / 6; }));
  }
  for (uint64_t id = 1; id <= kCount; ++id) {
    ASSERT_EQ(outcome(id).exit_status, 0);
    ASSERT_EQ(fs::file_size(folder.path / ("ran-" + std::to_string(id))), 1);
  }
  EXPECT_TRUE(find("state", "container_").empty());
}

TEST_F(RealAgent, NeverStartsAgainWhatMayHaveRunBeforeAReboot) {
  boot();
  launch("true", {.ships_files = true});
  ASSERT_TRUE(eventually([&] { return heard().status.contains(1); }));
  halt();
  pretend_machine_restarted();
  boot();
  EXPECT_EQ(outcome().diagnostics, "Lost when its machine restarted.");
}

TEST_F(RealAgent, RefusesLaunchesWhileItsDiskTakesNoWritesAndLosesNothing) {
  boot();
  launch("echo > ready; " + kAwaitGo + "exit 7", {.id = 1});
  line_in("ready");
  {
    std::signal(SIGXFSZ, SIG_IGN);
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit nothing{0, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &nothing);
    KJ_DEFER(setrlimit(RLIMIT_FSIZE, &usual));
    launch("true", {.id = 2});
    std::ofstream(folder.path / "go").close();
    outcome(1);
    outcome(2);
    halt();
  }
  EXPECT_THAT(heard().status[2].diagnostics, HasSubstr("The node cannot record the launch"));
  boot();
  EXPECT_EQ(outcome(1).exit_status, 7);
}

TEST_F(RealAgent, KeepsTheTailOfALongLogAtLastingOffsets) {
  machine_settings.log_limit_bytes = 4000;
  boot();
  launch("seq 100000 199999");  // Seven bytes a line.
  outcome();
  const Log tail = log();
  EXPECT_EQ(tail.offset + tail.text.size(), 700'000);
  EXPECT_THAT(tail.text.size(), testing::AllOf(testing::Ge(3000), testing::Le(4000)));
  EXPECT_TRUE(tail.text.ends_with("199998\n199999\n"));
}

TEST_F(RealAgent, FollowsNoLinkOutOfTheLogFolder) {
  boot();
  std::ofstream(folder.path / "private") << "private";
  launch("echo out; echo err >&2", {.id = 2});
  outcome(2);
  const fs::path logs = find("logs", "container_").at(0);
  fs::remove(logs / "stdout");
  fs::remove(logs / "stderr");
  fs::create_symlink(folder.path / "private", logs / "stdout");
  EXPECT_EQ(log(2).text, "");
  fs::create_hard_link(folder.path / "private", logs / "stderr");
  EXPECT_EQ(log(2, wire::LogStream::ERROR).text, "");
  fs::remove_all(logs);
  fs::create_symlink(folder.path, logs);
  EXPECT_TRUE(log(2).missing);
}

TEST_F(RealAgent, KeepsLogsUntilTheirApplicationHasEndedEvenAcrossARestart) {
  constexpr ApplicationId kOther{1700000000000, 2};
  machine_settings.log_retention = Duration::zero();
  boot();
  launch("echo one", {.id = 1});
  outcome(1);
  halt();
  boot();
  ASSERT_TRUE(eventually([&] { return heard().asked_after.contains(kTestApplication); }));
  // Logs that are younger, and expire, show that the sweeps have passed the others by.
  launch("echo two", {.id = 3, .application = kOther});
  outcome(3);
  tell(application_ended_order(kOther));
  ASSERT_TRUE(eventually([&] { return find("more-logs", to_string(kOther)).empty(); }));
  EXPECT_EQ(log(1).text, "one\n");
  tell(application_ended_order(kTestApplication));
  EXPECT_TRUE(eventually([&] { return log(1).missing; }));
}

TEST_F(RealAgent, KeepsTheLogsOfAnEndedApplicationWhileItsProgramRuns) {
  constexpr ApplicationId kOther{1700000000000, 2};
  machine_settings.log_retention = Duration::zero();
  boot();
  launch("echo one; echo > ready; sleep 100", {.id = 1});
  line_in("ready");
  tell(application_ended_order(kTestApplication));
  launch("echo two", {.id = 3, .application = kOther});
  outcome(3);
  tell(application_ended_order(kOther));
  ASSERT_TRUE(eventually([&] { return find("more-logs", to_string(kOther)).empty(); }));
  EXPECT_EQ(log(1).text, "one\n");
}

TEST_F(RealAgent, RemovesAScratchFolderHoweverItWasLeft) {
  boot();
  launch(
      "touch kept; ln -s $PWD $TMPDIR/link; cd $TMPDIR; mkdir -p locked/$(seq -s / 200); "
      "chmod -R a-w locked; chmod 0 locked");
  EXPECT_EQ(outcome().exit_status, 0);
  const fs::path work = find("local", "heddle-").at(0);
  EXPECT_TRUE(eventually([&] { return fs::is_empty(work); }));
  EXPECT_TRUE(fs::exists(folder.path / "kept"));
}

TEST_F(RealAgent, KillsATreeThatIsOverItsMemory) {
  boot();
  // Each `dd` fills a buffer of 40 MiB, and blocks on writing it.
  launch("for i in 1 2 3; do dd if=/dev/zero bs=40M count=1 | sleep 100 & done; wait",
         {.memory_mb = 100});
  EXPECT_EQ(outcome().exit_status, exit_status::kOverMemory);
  EXPECT_THAT(outcome().diagnostics, HasSubstr("over its limit of 100 MiB"));
}

TEST_F(RealAgent, CountsThePagesThatForksShareOnce) {
  boot();
  launch(
      "big=$(head -c 20000000 /dev/zero | tr '\\0' x); "
      "for i in $(seq 20); do (sleep 100; :) & done; echo > ready; wait",
      {.memory_mb = 200});
  line_in("ready");
  const int reports = heard().reports;
  ASSERT_TRUE(eventually([&] { return heard().reports > reports + 10; }));
  EXPECT_TRUE(heard().running(1));
  EXPECT_GE(heard().usage[1].memory_mb, 19);
}

TEST_F(RealAgent, MeasuresTheCpuOfShortLivedChildren) {
  boot();
  launch("for i in $(seq 2000); do head -c 2000000 /dev/urandom > /dev/null; done");
  EXPECT_TRUE(eventually([&] { return heard().usage[1].milli_vcores >= 50; }));
}

TEST_F(RealAgent, MakesAnOpportunisticContainerTheKernelsFirstVictimUntilItIsPromoted) {
  boot();
  launch("echo $$ > pid; exec sleep 100", {.opportunistic = true});
  const std::string score = "/proc/" + line_in("pid") + "/oom_score_adj";
  EXPECT_EQ(read_small_file(score), "1000\n");
  tell(promote_order(1));
  EXPECT_TRUE(eventually(
      [&] { return read_small_file(score) == read_small_file("/proc/self/oom_score_adj"); }));
}

TEST_F(RealAgent, RefusesAStateFolderThatIsInUseNewerOrDamaged) {
  boot();
  EXPECT_THAT(refusal(), HasSubstr("another agent is using"));
  halt();
  edit_records("PRAGMA user_version = 3");
  EXPECT_THAT(refusal(), HasSubstr("has format 3"));
  const fs::path records = folder.path / "state/heddle-agent/records.db";
  std::ofstream(records) << std::string(5000, 'x');
  EXPECT_THAT(refusal(), HasSubstr("if it is damaged, move it away"));
  EXPECT_EQ(read_small_file(records), std::string(5000, 'x'));
}

TEST_F(RealAgent, KeepsItsNameWhileContainersRunAndStopsThemIfTheRecordsAreMovedAway) {
  boot();
  launch("echo $$ > pid; exec sleep 100");
  const std::string pid = line_in("pid");
  halt();
  machine_settings.node = "b:2";
  EXPECT_THAT(refusal(), HasSubstr("running containers of the node a:1"));
  fs::remove(folder.path / "state/heddle-agent/records.db");
  boot();
  EXPECT_TRUE(eventually([&] { return !is_running(pid); }));
}

}  // namespace
}  // namespace heddle
