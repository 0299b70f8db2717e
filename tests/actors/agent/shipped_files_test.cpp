#include <gmock/gmock.h>

#include "actors/agent/localization/archives.h"
#include "policies/model/exit_status.h"
#include "tests/actors/agent/archive_of.h"
#include "tests/actors/agent/real_node.h"

namespace heddle {
namespace {

std::string tar_of(const std::vector<ArchiveEntry>& entries) {
  return archive_of("files.tar", entries);
}

struct Shipping : RealNode {
  std::string failure_of(const std::string& archive) {
    tell(shipped_files_order(archive));
    launch("true", {.id = ++last_id, .ships_files = true});
    EXPECT_EQ(outcome(last_id).exit_status, exit_status::kLaunchFailed);
    return outcome(last_id).diagnostics;
  }

  uint64_t last_id = 0;
};

TEST_F(Shipping, GivesEachTaskAPrivateCopyAndRemovesIt) {
  boot();
  tell(shipped_files_order(tar_of({{"./bin/job", "#!/bin/sh\necho more >> data; cat link café"},
                                   {"data", "one\n"},
                                   {"café", "two\n"},
                                   {"link", "data", AE_IFLNK}})));
  for (const uint64_t id : {1, 2}) {
    launch("bin/job; stat -c %a bin/job; echo $PWD > " + (folder.path / "where").string(),
           {.id = id, .ships_files = true});
    EXPECT_EQ(outcome(id).exit_status, 0);
    EXPECT_EQ(log(id).text, "one\nmore\ntwo\n755\n");
    EXPECT_FALSE(std::filesystem::exists(line_in("where")));
  }
}

TEST_F(Shipping, RefusesEntriesThatEscape) {
  boot();
  const std::string outside = folder.path / "outside";
  for (const std::vector<ArchiveEntry>& entries : std::vector<std::vector<ArchiveEntry>>{
           {{outside, "x"}},
           {{"a/../../../../outside", "x"}},
           {{"up", folder.path, AE_IFLNK}, {"up/outside", "x"}},
           {{.path = "twin", .hard_link = "../../../state/heddle-agent/lock"}}}) {
    EXPECT_THAT(failure_of(tar_of(entries)), testing::HasSubstr("leads out of the task's folder"));
    EXPECT_FALSE(std::filesystem::exists(outside));
  }
}

TEST_F(Shipping, RefusesSpecialFilesDamageAndTooMuch) {
  using testing::HasSubstr;
  boot();
  EXPECT_THAT(failure_of(tar_of({{"pipe", "", AE_IFIFO}})), HasSubstr("pipe is not a file"));
  EXPECT_THAT(failure_of(std::string(2000, 'x')), HasSubstr("damaged"));
  EXPECT_THAT(failure_of(tar_of({{"sparse", "x", AE_IFREG, "", kMaxUnpackedBytes}})),
              HasSubstr("exceed 256 MiB"));
}

}  // namespace
}  // namespace heddle
