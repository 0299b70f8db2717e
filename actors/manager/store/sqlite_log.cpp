#include "actors/manager/store/sqlite_log.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <optional>
#include <span>
#include <vector>

// The layouts are those of SQLite's documents "Database File Format" and "WAL-mode File Format".
namespace heddle {
namespace {

using WalPair = std::array<uint32_t, 2>;

// The fields of WalHeader and WalFrameHeader are big-endian.
struct WalHeader {
  uint32_t magic;  // Odd if checksums read words as big-endian.
  uint32_t version;
  uint32_t page_bytes;
  uint32_t checkpoints;
  WalPair salt;
  WalPair checksum;
};

struct WalFrameHeader {
  uint32_t page;
  uint32_t pages_after_commit;  // 0 unless the frame ends a commit.
  WalPair salt;                 // Differs from the header's in a frame left from an earlier log.
  WalPair checksum;             // Cumulative: it continues from the previous frame's.
};

// The start of the -shm file, in the machine's own order. It is written once a commit is durable.
struct WalIndexHeader {
  std::array<uint32_t, 4> unused;
  uint32_t committed_frames;
  std::array<uint32_t, 3> also_unused;
  WalPair salt;
  WalPair checksum;

  bool operator==(const WalIndexHeader&) const = default;
};

template <class Record>
bool read_wal_record(std::istream& file, Record& record) {
  return static_cast<bool>(file.read(reinterpret_cast<char*>(&record), sizeof(record)));
}

template <class Record>
auto words_in(const Record& record) {
  return std::bit_cast<std::array<uint32_t, sizeof(Record) / sizeof(uint32_t)>>(record);
}

WalPair wal_checksum(std::span<const uint32_t> words, bool big_endian, WalPair sum = {}) {
  const auto value = [&](uint32_t word) { return big_endian ? be32toh(word) : le32toh(word); };
  for (size_t i = 0; i + 1 < words.size(); i += 2) {
    sum[0] += value(words[i]) + sum[1];
    sum[1] += value(words[i + 1]) + sum[0];
  }
  return sum;
}

WalPair in_host_order(WalPair pair) { return {be32toh(pair[0]), be32toh(pair[1])}; }

std::optional<WalIndexHeader> read_wal_index(const std::filesystem::path& database) {
  std::ifstream file(database.string() + "-shm", std::ios::binary);
  WalIndexHeader index{};
  if (!read_wal_record(file, index)) return std::nullopt;
  const auto words = words_in(index);
  const WalPair sum =
      wal_checksum(std::span(words).first(10), std::endian::native == std::endian::big);
  return sum == index.checksum ? std::optional(index) : std::nullopt;
}

struct WalFrames {
  uint32_t whole = 0;  // Valid frames before the first invalid one.
  uint32_t commits_dropped = 0;
};

WalFrames read_wal_frames(std::istream& file, const WalHeader& header) {
  const bool big_endian = be32toh(header.magic) % 2 == 1;
  std::vector<uint32_t> page(std::min(be32toh(header.page_bytes), 65536U) / sizeof(uint32_t));
  WalPair sum = in_host_order(header.checksum);
  WalFrames frames;
  bool broken = false;
  for (WalFrameHeader frame{};
       read_wal_record(file, frame) && file.read(reinterpret_cast<char*>(page.data()),
                                                 std::ssize(std::as_bytes(std::span(page))));) {
    sum = wal_checksum(WalPair{frame.page, frame.pages_after_commit}, big_endian, sum);
    sum = wal_checksum(page, big_endian, sum);
    const bool of_this_log = frame.salt == header.salt;
    broken = broken || !of_this_log || sum != in_host_order(frame.checksum);
    if (!broken) ++frames.whole;
    if (broken && of_this_log && frame.pages_after_commit != 0) ++frames.commits_dropped;
  }
  return frames;
}

bool wal_lacks_commits(std::istream& file, const std::optional<WalIndexHeader>& index) {
  const uint32_t committed = index ? index->committed_frames : 0;
  WalHeader header{};
  if (!read_wal_record(file, header)) return committed > 0;
  const auto words = words_in(header);
  if (wal_checksum(std::span(words).first(6), be32toh(header.magic) % 2 == 1) !=
      in_host_order(header.checksum)) {
    // SQLite syncs the header before any frame, so a bad header with data after it is damage.
    return file.peek() != EOF;
  }
  const WalFrames frames = read_wal_frames(file, header);
  // Commits are lost if the index counts more frames than are valid. After a power loss the index
  // may be stale, so also count the dropped commits: a crash can tear only one.
  return (index && index->salt == header.salt && frames.whole < committed) ||
         frames.commits_dropped > 1;
}

}  // namespace

bool sqlite_log_has_lost_commits(const std::filesystem::path& database) {
  const auto index = read_wal_index(database);
  std::ifstream log(database.string() + "-wal", std::ios::binary);
  // If the index changed meanwhile, a writer is active and our read may have been torn. That writer
  // read the whole log when it started.
  return wal_lacks_commits(log, index) && read_wal_index(database) == index;
}

}  // namespace heddle
