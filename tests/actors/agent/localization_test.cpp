#include <gmock/gmock.h>
#include <sys/stat.h>

#include "policies/model/exit_status.h"
#include "tests/actors/agent/archive_of.h"
#include "tests/actors/agent/hadoop_node.h"

namespace heddle {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr ApplicationId kSecondApplication{1700000000000, 2};

struct Localization : HadoopNode {
  Path write_archive(const char* name, const std::vector<ArchiveEntry>& entries) const {
    return write(name, archive_of(name, entries));
  }

  Context reading(const Path& source, Resource::Type type = Resource::FILE,
                  Resource::Visibility visibility = Resource::APPLICATION,
                  const std::string& script = "cat it") {
    Context context = running(script);
    add(context, "it", source, type, visibility);
    return context;
  }

  Context reading_remote(const Path& source,
                         Resource::Visibility visibility = Resource::APPLICATION) {
    Context context = reading(source, Resource::FILE, visibility);
    auto& url = *context.mutable_resources(0)->mutable_resource()->mutable_url();
    url.set_scheme("far");
    url.set_host("store");
    url.set_port(7);
    return context;
  }
};

TEST_F(Localization, FilesFoldersAndArchivesAreLinkedUnderTheirKeys) {
  boot();
  Context context = running(R"(
    cat a/b/file folder/deep/leaf zip/d/z jar/j tar/link tgz/t plain
    stat -L -c %a a/b/file tgz/t; head -c 2 packed)");
  add(context, "a/b/file", write("source", "1"));
  add(context, "folder", write("tree/deep/leaf", "2").parent_path().parent_path());
  add(context, "zip", write("A.ZIP", archive_of("a.zip", {{"d/z", "3"}})), Resource::ARCHIVE);
  add(context, "jar", write_archive("a.jar", {{"j", "4"}}), Resource::ARCHIVE);
  add(context, "tar", write_archive("a.tar", {{"t", "5"}, {"link", "t", AE_IFLNK}}),
      Resource::ARCHIVE);
  add(context, "tgz", write_archive("a.tar.gz", {{"t", "6"}}), Resource::ARCHIVE, Resource::PUBLIC);
  add(context, "plain", write("a.rar", "7\n"), Resource::ARCHIVE);
  add(context, "packed", folder.path / "a.jar");
  EXPECT_EQ(output_of(start(context)), "1234567\n500\n555\nPK");
}

TEST_F(Localization, ATarMayHoldAFileTwice) {
  boot();
  const Path folder_of_files = write("twice/d/f", "kept").parent_path().parent_path();
  ASSERT_EQ(std::system(("cd '" + folder_of_files.string() + "' && tar cf t.tar d d/f").c_str()),
            0);
  EXPECT_EQ(output_of(start(reading(folder_of_files / "t.tar", Resource::ARCHIVE, Resource::PRIVATE,
                                    "cat it/d/f"))),
            "kept");
}

TEST_F(Localization, AZipsNamesMayBeInAnyScript) {
  boot();
  const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);  // So that the writer marks the names as UTF-8.
  const Path zip = write_archive("names.zip", {{"données/名前", "found"}});
  freelocale(uselocale(before));
  EXPECT_EQ(
      output_of(start(reading(zip, Resource::ARCHIVE, Resource::PRIVATE, "cat it/données/名前"))),
      "found");
}

TEST_F(Localization, APatternUnpacksPartOfAJarAndKeepsTheJar) {
  boot();
  const Path jar = write_archive("job.jar", {{"classes/A"}, {"lib/b.jar"}, {"org/lib/C"}});
  Context context =
      reading(jar, Resource::PATTERN, Resource::APPLICATION, "cd it; find . -type f | sort");
  Resource& resource = *context.mutable_resources(0)->mutable_resource();
  resource.set_pattern("(?:classes/|lib/).*");
  EXPECT_EQ(output_of(start(context)), "./classes/A\n./job.jar\n./lib/b.jar\n");
  resource.set_pattern("(((()))){11000}");
  EXPECT_THAT(failure_of(context), HasSubstr("not supported"));
  resource.set_pattern("(lib");
  EXPECT_THAT(failure_of(context), HasSubstr("its pattern"));
}

TEST_F(Localization, NothingLandsOutsideItsFolder) {
  boot();
  const std::string outside = folder.path / "outside";
  for (const char* name : {"bad.zip", "bad.tgz"}) {
    for (const auto& entries :
         std::vector<std::vector<ArchiveEntry>>{{{"a/../../../../../../outside"}},
                                                {{outside}},
                                                {{"up", folder.path, AE_IFLNK}, {"up/outside"}}}) {
      EXPECT_THAT(failure_of(reading(write_archive(name, entries), Resource::ARCHIVE)),
                  HasSubstr("leads out of the archive's folder"));
    }
  }
  const Path tree = write("tree/leaf", "").parent_path();
  for (const std::string& link :
       std::vector<std::string>{outside, "../outside", "", ".", "it/outside"}) {
    Context context = reading(tree);
    add(context, link, tree);
    EXPECT_THAT(failure_of(context), HasSubstr("the container's folder")) << link;
  }
  EXPECT_FALSE(std::filesystem::exists(outside));
  EXPECT_THAT(kept("outside"), IsEmpty());
}

TEST_F(Localization, ASourceThatIsWrongIsNamedWithTheCause) {
  machine_settings.hadoop.resource_limits = {1 << 20, 3};
  boot();
  Context changed = reading(write("changed", ""));
  changed.mutable_resources(0)->mutable_resource()->set_modified_at(1000);
  EXPECT_THAT(failure_of(changed),
              AllOf(HasSubstr("/changed: it has changed"), HasSubstr("was 1000")));
  EXPECT_THAT(failure_of(reading(folder.path / "absent")), HasSubstr("No such file"));
  EXPECT_THAT(failure_of(reading("relative")), HasSubstr("not the full URL"));
  ASSERT_EQ(mkfifo((folder.path / "pipe.zip").c_str(), 0644), 0);
  EXPECT_THAT(failure_of(reading(folder.path / "pipe.zip", Resource::ARCHIVE)),
              HasSubstr("not a file or a folder"));
  const Path hidden = write("closed/file", "");
  chmod(hidden.parent_path().c_str(), 0700);
  EXPECT_THAT(failure_of(reading(hidden, Resource::FILE, Resource::PUBLIC)),
              HasSubstr("/closed is closed to others"));

  const auto unpacking = [&](const Path& source) {
    return failure_of(reading(source, Resource::ARCHIVE));
  };
  EXPECT_THAT(unpacking(write_archive("bomb.zip", {{"zeros", std::string(2 << 20, '\0')}})),
              HasSubstr("exceed 1 MiB"));
  EXPECT_THAT(unpacking(write_archive("many.tar", {{"a/b/c/d"}})),
              HasSubstr("more than 3 entries"));
  EXPECT_THAT(unpacking(write("cut.zip", archive_of("a.zip", {{"a", "text"}}).substr(0, 60))),
              HasSubstr("damaged"));
  EXPECT_TRUE(eventually([&] { return kept("download-").empty(); }));
}

TEST_F(Localization, VisibilityDecidesWhoSharesACopy) {
  boot();
  Context context = running("true");
  add(context, "1", write("for-all", ""), Resource::FILE, Resource::PUBLIC);
  add(context, "2", write("for-user", ""), Resource::FILE, Resource::PRIVATE);
  add(context, "3", write("for-application", ""));
  for (const Owner& owner :
       {Owner{}, Owner{}, Owner{"ana", kSecondApplication}, Owner{"bo", {1, 3}}}) {
    EXPECT_EQ(outcome(start(context, owner)).exit_status, 0);
  }
  EXPECT_THAT(kept("for-all"), SizeIs(1));
  EXPECT_THAT(kept("for-user"), SizeIs(2));
  EXPECT_THAT(kept("for-application"), SizeIs(3));
  end_application(kSecondApplication);
  EXPECT_TRUE(eventually([&] { return kept("for-application").size() == 2; }));
  EXPECT_THAT(kept("for-user"), SizeIs(2));
}

TEST_F(Localization, TheCacheDropsTheLongestUnusedAndNeverWhatIsInUse) {
  machine_settings.hadoop.cache_bytes = 350'000;  // Three of the files.
  boot();
  const auto file = [&](const char* name) {
    return reading(write(name, std::string(100'000, 'x')));
  };
  const uint64_t holder = start(reading(write("f-held", std::string(100'000, 'x')), Resource::FILE,
                                        Resource::PUBLIC, until_gate() + "wc -c < it"));
  wait_until_running(holder);
  const Context reused = file("f-reused");
  output_of(start(reused));
  output_of(start(file("f-stale")));
  output_of(start(reused));
  halt();
  boot();
  output_of(start(file("f-new")));
  EXPECT_TRUE(eventually([&] { return kept("f-stale").empty(); }));
  EXPECT_THAT(kept("f-"), SizeIs(3));
  open_gate();
  EXPECT_EQ(output_of(holder), "100000\n");

  std::filesystem::remove(folder.path / "f-reused");
  EXPECT_THAT(output_of(start(reused)), SizeIs(100'000));
}

TEST_F(Localization, AnEntryThatWasRemovedBehindTheAgentsBackIsFetchedAgain) {
  boot();
  const Context context = reading(write("data", "here"));
  output_of(start(context));
  std::filesystem::remove(kept("data").at(0));
  EXPECT_EQ(output_of(start(context)), "here");
}

TEST_F(Localization, AnEntryThatCannotBeReadForAMomentIsKept) {
  boot();
  const Context context = reading(write("data", "here"));
  output_of(start(context));
  std::filesystem::remove(folder.path / "data");  // So it cannot be fetched again.
  const Path entry = kept("data").at(0).parent_path();
  std::filesystem::rename(entry, folder.path / "aside");
  std::filesystem::create_symlink(entry, entry);  // A loop fails a read even of root's.
  EXPECT_EQ(outcome(start(context)).exit_status, 1);
  std::filesystem::remove(entry);
  std::filesystem::rename(folder.path / "aside", entry);
  EXPECT_EQ(output_of(start(context)), "here");
}

TEST_F(Localization, NoEntryIsTrustedAfterTheMachineHasRestarted) {
  boot();
  const Context context = reading(write("data", "whole"));
  output_of(start(context));
  halt();
  const Path entry = kept("data").at(0);
  chmod(entry.c_str(), 0600);
  std::filesystem::resize_file(entry, 0);  // As a power cut may leave it.
  pretend_machine_restarted();
  boot();
  EXPECT_EQ(output_of(start(context)), "whole");
}

TEST_F(Localization, ContainersShareOneDownloadWhichOutlastsTheOneThatBeganIt) {
  boot();
  const Context context = reading_remote(write("slow", "at last"), Resource::PUBLIC);
  const uint64_t first = start(context, {"bo", kSecondApplication});
  line_in("gets");
  const uint64_t second = start(context);
  const uint64_t third = start(context);
  output_of(start(running("true")));  // Those two are waiting by now.
  tell(stop_order(first, exit_status::kPreempted));
  EXPECT_EQ(outcome(first).exit_status, exit_status::kPreempted);
  open_gate();
  EXPECT_EQ(output_of(second) + output_of(third), "at lastat last");
  EXPECT_EQ(line_in("gets"), "bo HDTS far://store:7");
}

TEST_F(Localization, AStuckDownloadDelaysNoOtherApplicationAndEndsWithItsContainer) {
  machine_settings.hadoop.downloads_per_application = 1;
  boot();
  const uint64_t stuck = start(reading_remote(write("slow", "")), {"bo", kSecondApplication});
  line_in("gets");
  const uint64_t behind = start(reading(write("near", "")), {"bo", kSecondApplication});
  EXPECT_EQ(output_of(start(reading_remote(write("quick", "other")))), "other");
  EXPECT_FALSE(heard().running(behind) || heard().finished(behind));

  tell(stop_order(stuck, exit_status::kKilledByManager));
  EXPECT_EQ(outcome(stuck).exit_status, exit_status::kKilledByManager);
  EXPECT_EQ(outcome(behind).exit_status, 0);
  EXPECT_TRUE(eventually([&] { return kept("download-").empty(); }));
}

TEST_F(Localization, TheNextAgentResumesALaunchThatWasStillDownloading) {
  boot();
  const uint64_t id = start(reading_remote(write("slow", "resumed")));
  line_in("gets");
  halt();
  boot();
  open_gate();
  EXPECT_EQ(output_of(id), "resumed");
  EXPECT_TRUE(eventually([&] { return kept("download-").empty(); }));
}

TEST_F(Localization, ACommandThatIsMissingOrFailsIsExplained) {
  machine_settings.bridge.command = folder.path / "hadoop";
  boot();
  const Context context = reading_remote(write("data", ""));
  EXPECT_THAT(failure_of(context), HasSubstr("set heddle.agent.hadoop-command"));
  EXPECT_TRUE(eventually([&] { return heard().registers == 2; }));  // With its notice.
  halt();
  write("hadoop", "#!/bin/sh\necho No Java >&2; exit 1");
  boot();
  EXPECT_THAT(failure_of(context), HasSubstr("jar` ended, having printed: No Java"));
}

TEST_F(Localization, ABridgeThatSaysNothingFailsOnlyTheCallInHand) {
  machine_settings.bridge.patience = std::chrono::seconds(1);
  boot();
  EXPECT_THAT(failure_of(reading_remote(write("slow", ""))), HasSubstr("bridge"));
  EXPECT_EQ(output_of(start(reading_remote(write("quick", "next")))), "next");
}

}  // namespace
}  // namespace heddle
