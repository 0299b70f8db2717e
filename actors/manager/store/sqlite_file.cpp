#include "actors/manager/store/sqlite_file.h"

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Transaction.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <optional>

#include "actors/manager/store/sqlite_log.h"
#include "actors/manager/store/state_backend.h"
#include "actors/manager/store/store_checksums.h"
#include "actors/manager/store/store_format.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

// SQLite's application_id. Its user_version holds the format.
constexpr int kHeddleFileId = 0x48444c45;
constexpr int kBusyWaitMs = 2000;

class SqliteFile final : public DurableStore {
 public:
  SqliteFile(std::string path, SqliteUse use, kj::AutoCloseFd lock)
      : lock_(kj::mv(lock)), path_(std::move(path)), wants_wal_(use == SqliteUse::live) {
    try {
      open(use);
    } catch (const SQLite::Exception& error) {
      // The statements are fixed, so an error in one means that the table is not as it was made.
      if (error.getErrorCode() == SQLITE_ERROR) throw damaged_store(name(), error.what());
      fail(error);
    }
  }

  ~SqliteFile() noexcept override = default;

  std::string name() const override { return "the store " + path_; }
  uint32_t format() const override { return format_; }

  void commit(std::span<const StoreChange> changes) override {
    in_transaction([&] {
      for (const StoreChange& change : changes) apply(change);
    });
  }

  void replace(const StoreContents& contents) override {
    in_transaction([&] {
      database_->exec(fmt::format("DELETE FROM entries; PRAGMA user_version={}", contents.format));
      for (const StoredEntry& entry : contents.entries) apply({entry.key, entry.bytes()});
    });
    format_ = contents.format;
  }

  void scan(const std::function<void(const StoredEntry&)>& visit) override try {
    KJ_DEFER(scan_->tryReset());
    while (scan_->executeStep()) {
      // A key damaged into another type would pass its checksum, yet no read by prefix would find
      // it.
      if (!scan_->getColumn(0).isText()) throw damaged_store(name(), "a key is not text");
      visit(entry_in(*scan_));
    }
  } catch (const SQLite::Exception& error) {
    fail(error);
  }

  std::vector<StoredEntry> read(std::string_view prefix) override try {
    KJ_DEFER(read_->tryReset());
    bind_prefix(*read_, std::string(prefix));
    std::vector<StoredEntry> entries;
    while (read_->executeStep()) entries.push_back(entry_in(*read_));
    return entries;
  } catch (const SQLite::Exception& error) {
    fail(error);
  }

 private:
  void open(SqliteUse use) {
    const int mode = use == SqliteUse::read_only ? SQLite::OPEN_READONLY : SQLite::OPEN_READWRITE;
    SQLite::Database& database = database_.emplace(path_, mode, kBusyWaitMs);
    // No checkpoint on close until the first commit, so that a store that is refused stays
    // untouched.
    sqlite3_db_config(database.getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    const bool fresh = use == SqliteUse::one_file;
    if (!fresh) check_file();
    // Erased jobs hold their submitters' environments, hence secure_delete.
    database.exec(
        "PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; PRAGMA journal_size_limit=16777216");
    if (fresh) create_table();
    put_.emplace(database, "REPLACE INTO entries VALUES(?1, ?2)");
    erase_.emplace(database, "DELETE FROM entries WHERE key >= ?1 AND key < ?2");
    read_.emplace(database,
                  "SELECT key, value FROM entries WHERE key >= ?1 AND key < ?2 ORDER BY key");
    scan_.emplace(database, "SELECT key, value FROM entries ORDER BY key");
  }

  void check_file() {
    if (database_->execAndGet("PRAGMA application_id").getInt() != kHeddleFileId) {
      throw InputError(
          fmt::format("{} is not a Heddle store; name another file or folder. If it was one, it is "
                      "damaged: go back to a saved copy with 'heddle store restore FILE'",
                      path_));
    }
    format_ = database_->execAndGet("PRAGMA user_version").getUInt();
    std::string finding = database_->execAndGet("PRAGMA integrity_check(1)").getString();
    std::ranges::replace(finding, '\n', ' ');
    if (finding != "ok") throw damaged_store(name(), finding);
  }

  void create_table() {
    format_ = current_store_format();
    database_->exec(
        fmt::format("BEGIN; CREATE TABLE entries(key TEXT PRIMARY KEY, value BLOB NOT NULL);"
                    "PRAGMA application_id={}; PRAGMA user_version={}; COMMIT",
                    kHeddleFileId, format_));
  }

  void in_transaction(const std::function<void()>& work) try {
    if (wants_wal_) {
      database_->exec("PRAGMA journal_mode=WAL");
      sqlite3_db_config(database_->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
      wants_wal_ = false;
    }
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    work();
    transaction.commit();
  } catch (const SQLite::Exception& error) {
    fail(error);
  }

  void apply(const StoreChange& change) {
    const auto& [key, value] = change;
    SQLite::Statement& statement = value ? *put_ : *erase_;
    KJ_DEFER(statement.tryReset());
    if (value) {
      statement.bindNoCopy(1, key);
      statement.bindNoCopy(2, value->data(), static_cast<int>(value->size()));
    } else {
      bind_prefix(statement, key);
    }
    statement.exec();
  }

  [[noreturn]] void fail(const SQLite::Exception& error) const {
    if (error.getErrorCode() == SQLITE_CORRUPT || error.getErrorCode() == SQLITE_NOTADB) {
      throw damaged_store(name(), error.what());
    }
    throw InputError(fmt::format("{} failed: {}", name(), error.what()));
  }

  // Binds the range of keys with this prefix, which ends in a slash: ?1 is the prefix, and ?2 the
  // first text past the range.
  static void bind_prefix(SQLite::Statement& statement, std::string prefix) {
    statement.bind(1, prefix);
    ++prefix.back();
    statement.bind(2, prefix);
  }

  static StoredEntry entry_in(const SQLite::Statement& row) {
    return {row.getColumn(0).getString(), row.getColumn(1).getString()};
  }

  kj::AutoCloseFd lock_;
  std::string path_;
  uint32_t format_ = 0;
  bool wants_wal_;
  // All are set by open().
  std::optional<SQLite::Database> database_;
  std::optional<SQLite::Statement> put_;
  std::optional<SQLite::Statement> erase_;
  std::optional<SQLite::Statement> read_;
  std::optional<SQLite::Statement> scan_;
};

}  // namespace

std::unique_ptr<DurableStore> open_sqlite_file(const std::filesystem::path& file, SqliteUse use,
                                               kj::AutoCloseFd lock) {
  if (sqlite_log_has_lost_commits(file)) {
    throw damaged_store("the store " + file.string(), "its -wal file has lost commits");
  }
  auto store = with_checksums(std::make_shared<SqliteFile>(file, use, kj::mv(lock)));
  if (use == SqliteUse::one_file) store->replace({.format = current_store_format()});
  return store;
}

}  // namespace heddle
