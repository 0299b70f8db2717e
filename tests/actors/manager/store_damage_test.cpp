#include <gmock/gmock.h>
#include <sqlite3.h>

#include <fstream>
#include <random>

#include "actors/manager/store/sqlite_backend.h"
#include "actors/manager/store/store_format.h"

namespace heddle {
namespace {

namespace fs = std::filesystem;

std::string bytes_in_file(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

void commit_text(StateBackend& store, const std::string& key, const std::string& value) {
  const StoredEntry entry{key, value};
  store.commit({{{key, entry.bytes()}}});
}

using Listing = std::vector<std::pair<std::string, std::string>>;

Listing listing_of(const std::vector<StoredEntry>& entries) {
  Listing listing;
  for (const auto& [key, value] : entries) listing.emplace_back(key, value);
  return listing;
}

class DamagedSqlite : public testing::Test {
 protected:
  DamagedSqlite() {
    std::string pattern = testing::TempDir() + "heddle-damage-XXXXXX";
    folder = mkdtemp(pattern.data());
    file = store_file_in(folder);
  }
  ~DamagedSqlite() override { fs::remove_all(folder); }

  std::unique_ptr<DurableStore> filled() const {
    auto store = open_sqlite_backend(folder);
    for (const char* key : {"cluster/", "job/1/", "job/2/", "container/1/7/", "container/1/8/"}) {
      commit_text(*store, key, std::string("the record of ") + key);
    }
    return store;
  }

  void execute(const std::string& sql) const {
    sqlite3* database = nullptr;
    sqlite3_open(file.c_str(), &database);
    EXPECT_EQ(sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK) << sql;
    sqlite3_close(database);
  }

  // None if it is refused.
  static std::optional<Listing> read_back(const fs::path& store) {
    try {
      return listing_of(read_store_copy(store).entries);
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("heddle store restore"));
      return std::nullopt;
    }
  }

  fs::path folder;
  fs::path file;
};

class ChangedRows : public DamagedSqlite, public testing::WithParamInterface<const char*> {};

TEST_P(ChangedRows, AreNoticedAtAStart) {
  filled();
  execute(GetParam());
  const std::string before = bytes_in_file(file);
  EXPECT_THROW(contents_of(*open_sqlite_backend(folder)), DamagedStore);
  EXPECT_EQ(bytes_in_file(file), before);
}

TEST_P(ChangedRows, AreNoticedByARunningManager) {
  const auto store = filled();
  execute(GetParam());
  EXPECT_THROW(store->read("job/"), DamagedStore);
}

INSTANTIATE_TEST_SUITE_P(
    Each, ChangedRows,
    testing::Values(
        "UPDATE entries SET value = 'T' || substr(value, 2) WHERE key = 'job/1/'",
        "UPDATE entries SET value = x'' WHERE key = 'job/1/'",
        "UPDATE entries SET key = 'job/3/' WHERE key = 'job/1/'",
        "UPDATE entries SET key = 'kob/1/' WHERE key = 'job/1/'",
        "UPDATE entries SET key = CAST(key AS BLOB) WHERE key = 'job/1/'",
        "UPDATE entries SET key = 'x' || key; UPDATE entries SET key = CASE key "
        "WHEN 'xjob/1/' THEN 'job/2/' WHEN 'xjob/2/' THEN 'job/1/' ELSE substr(key, 2) END",
        "DELETE FROM entries WHERE key = 'job/2/'", "DELETE FROM entries"));

TEST_F(DamagedSqlite, ARowFromBeforeTheLastCommitIsNoticed) {
  filled();
  execute("CREATE TABLE earlier AS SELECT * FROM entries WHERE key = 'job/1/'");
  commit_text(*open_sqlite_backend(folder), "job/1/", "newer");
  execute("REPLACE INTO entries SELECT * FROM earlier");
  EXPECT_EQ(read_back(file), std::nullopt);
}

TEST_F(DamagedSqlite, ALowerFormatNumberDoesNotTurnTheChecksumsOff) {
  filled();
  execute("PRAGMA user_version=1");
  EXPECT_EQ(read_back(file), std::nullopt);
}

TEST_F(DamagedSqlite, ALostRowIsNotCoveredUpByLaterCommits) {
  auto store = filled();
  execute("DELETE FROM entries WHERE key = 'container/1/7/'");
  commit_text(*store, "container/1/8/", "newer");
  EXPECT_THROW(store->read("container/1/"), DamagedStore);
  store.reset();
  EXPECT_EQ(read_back(file), std::nullopt);
}

TEST_F(DamagedSqlite, AnyChangedByteOfASavedCopyIsRefusedOrChangesNothing) {
  const fs::path copy = folder / "copy";
  write_store_copy(contents_of(*filled()), copy);
  const std::string good = bytes_in_file(copy);
  const auto whole = read_back(copy);
  ASSERT_EQ(whole.value().size(), 5U);
  constexpr size_t kFormatAt = 60;  // A higher one reads as a later release's.
  int refused = 0;
  for (size_t at = 0; at < good.size(); ++at) {
    const bool is_free_space = good.find_first_not_of('\0', at) > at + 16;
    if (is_free_space || at / 4 == kFormatAt / 4) continue;
    std::string changed = good;
    changed[at] = static_cast<char>(changed[at] ^ (1 << at % 8));
    std::ofstream(copy, std::ios::binary) << changed;
    const auto read = read_back(copy);
    refused += static_cast<int>(!read);
    EXPECT_TRUE(!read || read == whole) << "byte " << at;
  }
  EXPECT_GT(refused, 400);
}

// Copies of the three files of an open store are what kill -9 leaves.
TEST_F(DamagedSqlite, CommitsThatSqliteWouldDropFromADamagedLogAreNoticed) {
  const auto store = filled();
  const auto whole = listing_of(contents_of(*store).entries);
  const std::string left = folder / "left";
  const std::string log = bytes_in_file(file.string() + "-wal");
  const auto after_crash = [&](const std::string& left_log, bool with_index) {
    fs::copy_file(file, left, fs::copy_options::overwrite_existing);
    std::ofstream(left + "-wal", std::ios::binary) << left_log;
    std::ofstream(left + "-shm") << (with_index ? bytes_in_file(file.string() + "-shm") : "");
    return read_back(left);
  };
  const auto changed_at = [&](size_t at) {
    std::string changed = log;
    changed[at] ^= 1;
    return changed;
  };
  EXPECT_EQ(after_crash(log, true), whole);
  EXPECT_EQ(after_crash(log, false), whole);
  EXPECT_EQ(after_crash(log + std::string(5000, 'x'), true), whole) << "an unfinished commit";
  for (size_t at = 0; at < log.size(); at += at < 64 ? 1 : 509) {
    EXPECT_EQ(after_crash(changed_at(at), true), std::nullopt) << "byte " << at;
  }
  EXPECT_EQ(after_crash(log.substr(0, log.size() - 1), true), std::nullopt);
  EXPECT_EQ(after_crash("", true), std::nullopt);
  // A loss of power may lose the index, and tear the last commit.
  EXPECT_EQ(after_crash(changed_at(100), false), std::nullopt);
  EXPECT_EQ(after_crash(changed_at(log.size() - 100), false).value().size(), whole.size() - 1);
}

TEST_F(DamagedSqlite, NoRunOfCommitsIsTakenForDamage) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto part = [&] { return std::to_string(random() % 3) + "/"; };
  const auto expected = make_memory_backend();
  auto store = open_sqlite_backend(folder);
  for (int round = 1; round <= 100; ++round) {
    const StoredEntry value{"", std::to_string(round)};
    std::vector<StoreChange> changes(random() % 6);
    for (StoreChange& change : changes) {
      change.key = "a" + part() + part();
      if (random() % 4 != 0) change.key += part();
      if (random() % 3 != 0) change.value = value.bytes();
    }
    store->commit(changes);
    expected->commit(changes);
    ASSERT_EQ(listing_of(store->read("a")), listing_of(expected->read("a")));
    if (round % 20 != 0) continue;
    store.reset();
    store = open_sqlite_backend(folder);
  }
}

}  // namespace
}  // namespace heddle
