#include <gmock/gmock.h>

#include <fstream>

#include "actors/agent/containers/record_store.h"
#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/supervisor/run_files.h"
#include "actors/agent/supervisor/small_files.h"
#include "policies/model/exit_status.h"
#include "tests/actors/agent/real_node.h"

namespace heddle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// What an agent of the first release left when it was stopped. Its first container had been
// forgotten, and its second then exited with 7.
const std::filesystem::path kFirstRelease = HEDDLE_SOURCE_DIR "/tests/actors/agent/first_release";
constexpr const char* kFirstReleaseNode = "127.0.0.9:18041";
constexpr ContainerId kForgottenThen = ContainerId::first_of_epoch(1);
constexpr ContainerId kRunningThen{kForgottenThen.value + 1};

void overwrite(const std::filesystem::path& file, const std::string& bytes) {
  std::ofstream(file, std::ios::binary) << bytes;
}

std::string with_changed_byte(std::string bytes, size_t at) {
  bytes.at(at) = static_cast<char>(bytes.at(at) ^ (1 << at % 8));
  return bytes;
}

struct AgentRecords : testing::Test {
  using Files = std::map<std::string, std::string>;

  // All that the records hold, or nothing if they are refused.
  std::optional<std::string> contents() const {
    try {
      RecordStore store(folder.path, kFirstReleaseNode);
      const NodeRecords records = store.load();
      const ManagerEpoch manager = records.manager.value_or(ManagerEpoch());
      std::string text = testing::PrintToString(
          std::tuple(records.instance, manager.cluster, manager.epoch, store.machine_restarted()));
      for (const auto& [id, record] : records.containers) {
        const Message message = to_message(record);
        text.append(message.bytes().begin(), message.bytes().end());
      }
      for (const ContainerId id : records.forgotten.ids()) text += std::to_string(id.value);
      return text;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("move it away"));
      return std::nullopt;
    }
  }

  Files files() const {
    Files all;
    for (const auto& entry : std::filesystem::directory_iterator(folder.path)) {
      all[entry.path().filename()] = read_small_file(entry.path());
    }
    return all;
  }

  void restore(const Files& all) const {
    std::filesystem::remove(folder.path / "records.db-wal");
    for (const auto& [name, bytes] : all) overwrite(folder.path / name, bytes);
  }

  // Returns the files as a kill would leave them.
  Files write_some() const {
    RecordStore store(folder.path, kFirstReleaseNode);
    NodeRecords records = store.load();
    records.manager = {7, 3};
    EXPECT_EQ(store.save(records, {.manager = true}), std::nullopt);
    for (uint64_t id = 1; id <= 4; ++id) {
      records.containers.emplace(ContainerId{id}, new_record(kTestApplication, {id}));
      EXPECT_EQ(store.save(records, {.containers = {{id}}}), std::nullopt);
    }
    records.containers.erase({1});
    records.forgotten.add({1});
    EXPECT_EQ(store.save(records, {.containers = {{1}, {2}}}), std::nullopt);
    return files();
  }

  // Returns how many were refused.
  int expect_no_change_to_pass(const Files& whole, const std::string& name, size_t step) const {
    restore(whole);
    const auto expected = contents();
    EXPECT_TRUE(expected);
    int refused = 0;
    const std::string& bytes = whole.at(name);
    for (size_t at = 0; at < bytes.size(); ++at) {
      // Most of a page is unused, and zero.
      const bool is_used = bytes[at] != 0 || at % 4096 < 16;
      if (at % step != 0 || (!is_used && at % 97 != 0)) continue;
      restore(whole);
      overwrite(folder.path / name, with_changed_byte(bytes, at));
      const auto found = contents();
      EXPECT_TRUE(!found || found == expected) << name << " at " << at;
      refused += found ? 0 : 1;
    }
    return refused;
  }

  TestFolder folder;
};

TEST_F(AgentRecords, AChangedByteInTheDatabaseIsRefusedOrChangesNothing) {
  write_some();
  EXPECT_GT(expect_no_change_to_pass(files(), "records.db", 3), 100);
}

TEST_F(AgentRecords, AChangedByteInItsLogDoesNotPassForACrash) {
  EXPECT_GT(expect_no_change_to_pass(write_some(), "records.db-wal", 31), 100);
}

TEST_F(AgentRecords, ADamagedCountOfCommitsProvesNothingAgainstThem) {
  EXPECT_EQ(expect_no_change_to_pass(write_some(), "records.db-commits", 1), 0);
}

TEST_F(AgentRecords, AnEmptiedDatabaseIsRefusedAndOneThatWasMovedAwayIsMadeAnew) {
  write_some();
  overwrite(folder.path / "records.db", "");
  EXPECT_FALSE(contents());
  std::filesystem::remove(folder.path / "records.db");
  EXPECT_TRUE(contents());
}

TEST_F(AgentRecords, ThoseOfTheFirstReleaseOpenWholeAndGetChecksums) {
  std::filesystem::copy(kFirstRelease / "records.db", folder.path);
  for (int opening = 1; opening <= 2; ++opening) {
    const NodeRecords records = RecordStore(folder.path, kFirstReleaseNode).load();
    EXPECT_EQ(records.instance, 2715760309796604768U);
    EXPECT_EQ(records.manager, (ManagerEpoch{1798901759094843, 1}));
    EXPECT_THAT(records.forgotten.ids(), ElementsAre(kForgottenThen));
    ASSERT_EQ(records.containers.size(), 1);
    EXPECT_TRUE(records.containers.at(kRunningThen).running());
    EXPECT_EQ(records.containers.at(kRunningThen).size()[kMemory], 2048);
  }
  EXPECT_EQ(RecordStore(folder.path, "other:1").load_name(), kFirstReleaseNode);
  EXPECT_GT(expect_no_change_to_pass(files(), "records.db", 3), 100);
}

TEST(RunStatusFile, OneChangedByteIsNoticedAndCostsNothing) {
  const std::string whole =
      encode(RunStatus{.supervisor = 9, .end = RunStatus::End::exited, .wait_status = 7 << 8});
  EXPECT_FALSE(decode_run_status(whole).is_damaged);
  for (size_t at = 0; at < whole.size(); ++at) {
    const DecodedStatus found = decode_run_status(with_changed_byte(whole, at));
    EXPECT_TRUE(found.is_damaged);
    EXPECT_EQ(encode(found.status), whole);
  }
}

struct DamagedNode : RealNode {
  std::filesystem::path state() const { return folder.path / "state/heddle-agent"; }
  std::filesystem::path status_file() const {
    return state() / "runs" / container_name(kTestApplication, {1}) / "status";
  }
  // Leaves a task that has exited with 7 while its agent was away.
  void run_unseen() {
    boot();
    launch("echo >> ran; echo $PPID > supervisor; until [ -e go ]; do sleep 0.01; done; exit 7");
    const std::string supervisor = line_in("supervisor");
    halt();
    overwrite(folder.path / "go", "");
    ASSERT_TRUE(eventually([&] { return !is_running(supervisor); }));
  }
  void expect_a_failure_that_is_not_repeated() {
    boot();
    launch("echo >> ran");
    EXPECT_EQ(outcome().exit_status, exit_status::kDisksFailed);
    EXPECT_THAT(outcome().diagnostics, HasSubstr("record of its exit status is damaged"));
    EXPECT_EQ(read_small_file(folder.path / "ran"), "\n");
  }
};

TEST_F(DamagedNode, TheExitStatusThatASupervisorOfTheFirstReleaseLeftArrives) {
  const auto run = state() / "runs/container_e01_1798901759094_0002_01_000002";
  std::filesystem::create_directories(run);
  std::filesystem::copy(kFirstRelease / "records.db", state());
  std::filesystem::copy(kFirstRelease / "status", run);
  machine_settings.node = kFirstReleaseNode;
  boot(1798901759094843);
  EXPECT_EQ(outcome(kRunningThen.value).exit_status, 7);
}

TEST_F(DamagedNode, AnExitStatusOutlastsDamageToOneCopy) {
  run_unseen();
  overwrite(status_file(), with_changed_byte(read_small_file(status_file()), 25));
  boot();
  EXPECT_EQ(outcome().exit_status, 7);
}

TEST_F(DamagedNode, ATaskWhoseStatusIsZeroedFailsAndDoesNotRunAgain) {
  run_unseen();
  overwrite(status_file(), std::string(read_small_file(status_file()).size(), '\0'));
  expect_a_failure_that_is_not_repeated();
}

TEST_F(DamagedNode, ATaskWhoseStatusIsEmptiedFailsAndDoesNotRunAgain) {
  run_unseen();
  overwrite(status_file(), "");
  expect_a_failure_that_is_not_repeated();
}

TEST_F(DamagedNode, ARowThatHasVanishedIsNoticed) {
  run_unseen();
  edit_records("DELETE FROM containers");
  EXPECT_THAT([&] { const RealMachine machine(machine_settings); },
              testing::ThrowsMessage<InputError>(HasSubstr("records are missing")));
}

}  // namespace
}  // namespace heddle
