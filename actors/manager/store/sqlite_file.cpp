#include "actors/manager/store/sqlite_file.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "actors/manager/store/sqlite_log.h"
#include "actors/manager/store/store_checksums.h"
#include "actors/manager/store/store_format.h"

namespace heddle {
namespace {

// SQLite's application_id. Its user_version holds the format.
constexpr int kHeddleFileId = 0x48444c45;
constexpr int kBusyWaitMs = 2000;

using Database = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;
using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

class SqliteFile final : public DurableStore {
 public:
  SqliteFile(std::string path, SqliteUse use, kj::AutoCloseFd lock)
      : lock_(kj::mv(lock)), path_(std::move(path)) {
    sqlite3* opened = nullptr;
    const int mode = use == SqliteUse::read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
    const int status = sqlite3_open_v2(path_.c_str(), &opened, mode, nullptr);
    database_.reset(opened);
    check(status);
    sqlite3_busy_timeout(opened, kBusyWaitMs);
    // No checkpoint on close until the first commit, so that a store that is refused stays
    // untouched.
    sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    const bool fresh = use == SqliteUse::one_file;
    if (!fresh) check_file();
    // Erased jobs hold their submitters' environments, hence secure_delete.
    execute("PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; PRAGMA journal_size_limit=16777216");
    if (fresh) create_table();
    wants_wal_ = use == SqliteUse::live;
    put_ = prepare("REPLACE INTO entries VALUES(?1, ?2)");
    erase_ = prepare("DELETE FROM entries WHERE key >= ?1 AND key < ?2");
    read_ = prepare("SELECT key, value FROM entries WHERE key >= ?1 AND key < ?2 ORDER BY key");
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
      execute(fmt::format("DELETE FROM entries; PRAGMA user_version={}", contents.format));
      for (const StoredEntry& entry : contents.entries) apply({entry.key, entry.bytes()});
    });
    format_ = contents.format;
  }

  void scan(const std::function<void(const StoredEntry&)>& visit) override {
    const Statement all = prepare("SELECT key, value FROM entries ORDER BY key");
    while (sqlite3_step(all.get()) == SQLITE_ROW) {
      // A key damaged into another type would pass its checksum, yet no read by prefix would find
      // it.
      if (sqlite3_column_type(all.get(), 0) != SQLITE_TEXT) {
        throw damaged_store(name(), "a key is not text");
      }
      visit({column(all.get(), 0), column(all.get(), 1)});
    }
    check(sqlite3_reset(all.get()));
  }

  std::vector<StoredEntry> read(std::string_view prefix) override {
    std::vector<StoredEntry> entries;
    bind_prefix(read_.get(), prefix);
    while (sqlite3_step(read_.get()) == SQLITE_ROW) {
      entries.push_back({column(read_.get(), 0), column(read_.get(), 1)});
    }
    check(sqlite3_reset(read_.get()));
    return entries;
  }

 private:
  void check_file() {
    if (one("PRAGMA application_id") != std::to_string(kHeddleFileId)) {
      throw InputError(
          fmt::format("{} is not a Heddle store; name another file or folder. If it was one, it is "
                      "damaged: go back to a saved copy with 'heddle store restore FILE'",
                      path_));
    }
    format_ = static_cast<uint32_t>(std::stol(one("PRAGMA user_version")));
    std::string verdict = one("PRAGMA integrity_check(1)");
    std::ranges::replace(verdict, '\n', ' ');
    if (verdict != "ok") throw damaged_store(name(), verdict);
  }

  void create_table() {
    format_ = current_store_format();
    execute(
        fmt::format("BEGIN; CREATE TABLE entries(key TEXT PRIMARY KEY, value BLOB NOT NULL);"
                    "PRAGMA application_id={}; PRAGMA user_version={}; COMMIT",
                    kHeddleFileId, format_));
  }

  void in_transaction(const std::function<void()>& work) {
    if (wants_wal_) {
      execute("PRAGMA journal_mode=WAL");
      sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
      wants_wal_ = false;
    }
    try {
      execute("BEGIN IMMEDIATE");
      work();
      execute("COMMIT");
    } catch (const InputError&) {
      sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
  }

  void apply(const StoreChange& change) {
    const auto& [key, value] = change;
    sqlite3_stmt* const statement = value ? put_.get() : erase_.get();
    bind_prefix(statement, key);
    if (value) sqlite3_bind_blob64(statement, 2, value->data(), value->size(), SQLITE_STATIC);
    sqlite3_step(statement);
    check(sqlite3_reset(statement));
  }

  void check(int status) const {
    if (status == SQLITE_OK) return;
    const char* const cause = sqlite3_errmsg(database_.get());
    if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) throw damaged_store(name(), cause);
    throw InputError(fmt::format("{} failed: {}", name(), cause));
  }

  void execute(const std::string& sql) {
    check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  Statement prepare(const char* sql) {
    sqlite3_stmt* statement = nullptr;
    const int status = sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr);
    // The statements are fixed, so an error in one means that the table is not as it was made.
    check(status == SQLITE_ERROR ? SQLITE_CORRUPT : status);
    return {statement, sqlite3_finalize};
  }

  std::string one(const char* query) {
    const Statement statement = prepare(query);
    sqlite3_step(statement.get());
    std::string value = column(statement.get(), 0);
    check(sqlite3_reset(statement.get()));
    return value;
  }

  // Binds the range of keys with this prefix, which ends in a slash: ?1 is the prefix, and ?2 the
  // first text past the range.
  static void bind_prefix(sqlite3_stmt* statement, std::string_view prefix) {
    std::string past(prefix);
    ++past.back();
    sqlite3_bind_text64(statement, 1, prefix.data(), prefix.size(), SQLITE_STATIC, SQLITE_UTF8);
    sqlite3_bind_text64(statement, 2, past.data(), past.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  }

  static std::string column(sqlite3_stmt* statement, int position) {
    const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(statement, position));
    return {bytes, bytes + sqlite3_column_bytes(statement, position)};
  }

  kj::AutoCloseFd lock_;
  std::string path_;
  uint32_t format_ = 0;
  bool wants_wal_ = false;
  Database database_{nullptr, sqlite3_close};
  Statement put_{nullptr, sqlite3_finalize};
  Statement erase_{nullptr, sqlite3_finalize};
  Statement read_{nullptr, sqlite3_finalize};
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
