#include <archive.h>
#include <archive_entry.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "actors/gateway/reports/report_fields.h"
#include "messages/message.h"
#include "policies/model/input_error.h"
#include "tools/client/container_log.h"
#include "tools/client/report_text.h"
#include "tools/client/shipped_archive.h"

namespace heddle {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class ContainerLogTest : public testing::Test, public LogSink {
 protected:
  void write(const LogSource&, std::string_view text) override { seen_.emplace_back(text); }
  void notice(std::string_view sentence) override { seen_.emplace_back(sentence); }

  void arrive(uint64_t offset, const std::string& data) {
    const Message reply = Message::make<wire::Reply>([&](wire::Reply::Builder out) {
      auto chunk = out.initLogs(ContainerLog::kCursors)[0];
      chunk.initCursor().setOffset(offset);
      chunk.setData(kj::arrayPtr(data.data(), data.size()).asBytes());
    });
    log_.take(reply.as<wire::Reply>().getLogs(), 0, *this);
  }

  ContainerLog log_{{}, {}};
  std::vector<std::string> seen_;
};

TEST_F(ContainerLogTest, HoldsALineBackUntilItIsWhole) {
  arrive(0, "on");
  arrive(2, "e\ntwo\nthr");
  arrive(11, "ee");
  EXPECT_THAT(seen_, ElementsAre("one\ntwo\n"));
  log_.finish(*this);
  EXPECT_THAT(seen_, ElementsAre("one\ntwo\n", "three"));
}

TEST_F(ContainerLogTest, CountsTheTornLinesWithWhatTheCapDropped) {
  arrive(0, "one\ntw");
  arrive(100, "ne\nten\n");
  // Bytes 4 to 102: "tw", the gap of 94, and "ne\n".
  EXPECT_THAT(seen_, ElementsAre("one\n", HasSubstr(" 99 bytes"), "ten\n"));
}

TEST_F(ContainerLogTest, ALineThatATruncationCutShortIsNotJoinedToTheNext) {
  LogLines lines({}, "log");
  const auto read = [&](const std::string& data) {
    const Message chunk = Message::make<wire::LogChunk>(
        [&](auto out) { out.setData(kj::arrayPtr(data.data(), data.size()).asBytes()); });
    lines.note_size(data.size());
    lines.take(chunk.as<wire::LogChunk>(), *this);
  };
  read("abc");
  read("x\n");
  EXPECT_THAT(seen_, ElementsAre("abc\nx\n"));
}

TEST_F(ContainerLogTest, DoesNotHoldAnEndlessLine) {
  arrive(0, std::string(LogLines::kMaxLineBytes, 'x'));
  EXPECT_EQ(seen_.size(), 1);
}

class ShippedArchiveTest : public testing::Test {
 protected:
  ShippedArchiveTest() {
    fs::create_directories(root_ / "here");
    fs::current_path(root_ / "here");
  }
  ~ShippedArchiveTest() override {
    fs::current_path(before_);
    fs::remove_all(root_);
  }

  static void put(const fs::path& path, const std::string& content) {
    fs::create_directories(fs::absolute(path).parent_path());
    std::ofstream(path) << content;
  }

  static std::map<std::string, std::string> unpack(const std::string& tar) {
    const std::unique_ptr<archive, decltype(&archive_free)> reader(archive_read_new(),
                                                                   archive_free);
    archive_read_support_format_tar(reader.get());
    archive_read_open_memory(reader.get(), tar.data(), tar.size());
    std::map<std::string, std::string> files;
    for (archive_entry* entry; archive_read_next_header(reader.get(), &entry) == ARCHIVE_OK;) {
      std::string& content = files[archive_entry_pathname(entry)];
      content.resize(archive_entry_size(entry));
      archive_read_data(reader.get(), content.data(), content.size());
    }
    return files;
  }

  static void expect_refusal(const std::vector<std::string>& paths, const std::string& cause) {
    EXPECT_THAT([&] { pack_shipped_files(paths); },
                testing::ThrowsMessage<InputError>(HasSubstr(cause)));
  }

  const fs::path before_ = fs::current_path();
  const fs::path root_ = fs::temp_directory_path() / ("shipment-" + std::to_string(getpid()));
};

TEST_F(ShippedArchiveTest, KeepsRelativePathsAndPutsOthersAtTheTop) {
  const std::string odd_name = std::string(120, 'n') + "é\xff";
  put("src/a.py", "a");
  put("data/" + odd_name, "b");
  put("../out/c", "c");
  put("../d", "d");
  fs::create_symlink(root_ / "d", "data/link");
  const std::map<std::string, std::string> expected{
      {"src/a.py", "a"}, {"data/", ""}, {"data/" + odd_name, "b"}, {"data/link", "d"}, {"out/", ""},
      {"out/c", "c"},    {"d", "d"}};
  EXPECT_EQ(unpack(pack_shipped_files({"./src/a.py", "data/", root_ / "out", "../d", "src/a.py"})),
            expected);
  EXPECT_EQ(unpack(pack_shipped_files({"."})).at("src/a.py"), "a");
}

TEST_F(ShippedArchiveTest, RefusesWhatItCannotCopy) {
  expect_refusal({"absent"}, "absent: No such file");
  mkfifo("pipe", 0600);
  expect_refusal({"pipe"}, "neither a file nor a folder");
  put("a/x", "1");
  put("b/x", "2");
  expect_refusal({fs::absolute("a/x"), fs::absolute("b/x")}, "rename one");
  fs::create_symlink("nowhere", "a/broken");
  expect_refusal({"a"}, "the link is broken");
  fs::create_directory_symlink(".", "b/circle");
  expect_refusal({"b"}, "circle");
}

TEST_F(ShippedArchiveTest, RefusesAHugeFileWithoutReadingIt) {
  put("huge", "");
  fs::resize_file("huge", uint64_t{1} << 40);
  expect_refusal({"huge"}, "limit of 16 MiB");
  fs::resize_file("huge", 15 << 20);
  EXPECT_EQ(unpack(pack_shipped_files({"huge"})).at("huge"), std::string(15 << 20, '\0'));
}

TEST(ReportText, WritesSizesAndSpansAsPeopleTypeThem) {
  EXPECT_EQ(size_text(512), "512m");
  EXPECT_EQ(size_text(4096), "4g");
  EXPECT_EQ(size_text(1536 << 10), "1.5t");
  EXPECT_EQ(span_text(187s), "3m07s");
  EXPECT_EQ(span_text(76h), "3d04h");
  EXPECT_EQ(state_name(wire::ExecutionType::OPPORTUNISTIC), "OPPORTUNISTIC");
}

}  // namespace
}  // namespace heddle
