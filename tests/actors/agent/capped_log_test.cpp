#include "actors/agent/supervisor/capped_log.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <random>

#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/logs/log_reader.h"
#include "tests/actors/agent/real_node.h"

namespace heddle {
namespace {

struct CappedLogTest : testing::Test {
  static constexpr uint64_t kLimit = 400;

  ~CappedLogTest() noexcept override = default;

  LogFolder::Piece read(uint64_t offset, size_t most_bytes = 1000) const {
    return LogFolder(open_subfolder(AT_FDCWD, folder.path))
        .read("stdout", offset, most_bytes)
        .value_or(LogFolder::Piece());
  }
  uint64_t bytes_kept() const { return LogFolder(open_subfolder(AT_FDCWD, folder.path)).size(); }

  void append_to_full_disk(std::string_view bytes) {
    std::signal(SIGXFSZ, SIG_IGN);
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit nothing{0, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &nothing);
    log.append(bytes);
    setrlimit(RLIMIT_FSIZE, &usual);
  }

  TestFolder folder;
  kj::AutoCloseFd descriptor = open_subfolder(AT_FDCWD, folder.path);
  CappedLog log{descriptor.get(), "stdout", kLimit};
};

TEST_F(CappedLogTest, AFollowerGetsEveryByteAtAnyPaceAndTheLogStaysNearItsCap) {
  constexpr size_t kLongestWrite = 150;
  std::mt19937 random(1);
  log.set_followed(true);
  std::string written;
  std::string seen;
  int waits = 0;
  while (seen.size() < 50'000) {
    if (log.is_full()) {
      ++waits;
    } else {
      const std::string bytes(1 + random() % kLongestWrite, static_cast<char>(random()));
      log.append(bytes);
      written += bytes;
    }
    ASSERT_LE(bytes_kept(), kLimit + 4 * kLongestWrite);
    if (random() % 3 != 0) continue;
    log.note_read(seen.size());
    const LogFolder::Piece piece = read(seen.size(), 1 + random() % 200);
    ASSERT_EQ(piece.offset, seen.size());
    seen += piece.data;
  }
  EXPECT_TRUE(written.starts_with(seen));
  EXPECT_GT(waits, 100);
}

TEST_F(CappedLogTest, WithoutItsFollowerItDropsWhatIsUnread) {
  log.set_followed(true);
  log.append(std::string(kLimit, 'a'));
  EXPECT_TRUE(log.is_full());
  log.set_followed(false);
  EXPECT_FALSE(log.is_full());
  log.append("b");
  EXPECT_EQ(read(0).offset, kLimit / 4);
  EXPECT_FALSE(read(0).unwritten);
}

TEST_F(CappedLogTest, FailedWritesKeepEarlierOutputAndLeaveAGapThatReadersSee) {
  log.append("early\n");
  for (int i = 0; i < 100; ++i) append_to_full_disk("0123456789");
  EXPECT_EQ(log.loss().bytes, 1000);
  EXPECT_FALSE(log.hides_loss());
  EXPECT_EQ(names_in(descriptor.get()).size(), 2);
  EXPECT_EQ(read(0).data, "early\n");
  EXPECT_EQ(read(6).offset, 1006);
  EXPECT_TRUE(read(6).unwritten);
  log.append("late\n");
  EXPECT_EQ(read(0).data + read(6).data, "early\nlate\n");
  EXPECT_TRUE(read(6).unwritten);
}

TEST_F(CappedLogTest, ItKnowsWhenNotEvenTheGapCouldBeMarked) {
  remove_tree(folder.path);
  append_to_full_disk("lost");
  EXPECT_TRUE(log.hides_loss());
}

}  // namespace
}  // namespace heddle
