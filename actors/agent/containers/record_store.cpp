#include "actors/agent/containers/record_store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/file.h>

#include <random>
#include <thread>

#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/supervisor/run_files.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

// The tables of format 1. Running kChecksumColumns upgrades them to format 2.
constexpr const char* kRecordTables = R"(
  CREATE TABLE node (instance INTEGER, name TEXT, boot TEXT, cluster INTEGER, epoch INTEGER);
  CREATE TABLE containers (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE forgotten (id INTEGER PRIMARY KEY);
)";

constexpr const char* kChecksumColumns = R"(
  ALTER TABLE node ADD commits INTEGER;
  ALTER TABLE node ADD rows_sum INTEGER;
  ALTER TABLE node ADD checksum INTEGER;
  ALTER TABLE containers ADD checksum INTEGER;
  ALTER TABLE forgotten ADD checksum INTEGER;
  PRAGMA user_version = 2;
)";

constexpr std::string_view kWayBackToService =
    "move it away, with any records.db-wal beside it, and start the agent again, which stops this "
    "node's containers";

kj::AutoCloseFd lock_state_folder(const std::filesystem::path& folder) {
  const kj::AutoCloseFd file(open((folder / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (file.get() < 0) throw_errno("cannot open the lock in", folder);
  // Move the lock above the descriptors that a starting supervisor replaces, so that it holds the
  // lock until its run files are open: see spawn_supervisor().
  kj::AutoCloseFd lock(fcntl(file.get(), F_DUPFD_CLOEXEC, kFollowerFifo.descriptor + 1));
  // Retry, since an agent that was just killed holds the lock until its last thread has gone.
  for (int attempt = 0; attempt < 50; ++attempt) {
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  throw InputError(fmt::format(
      "another agent is using {}; stop it, or set yarn.nodemanager.recovery.dir to another folder",
      folder.string()));
}

// A forgotten id has no record.
uint64_t row_checksum(uint64_t id, std::span<const unsigned char> record = {}) {
  return crc32_of({reinterpret_cast<const char*>(record.data()), record.size()},
                  crc32_of(std::to_string(id)));
}

}  // namespace

class RecordStore::Statement {
 public:
  template <class... Values>
  Statement(sqlite3* database, const char* sql, const Values&... values) : database_(database) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(database, sql, -1, &prepared, nullptr) != SQLITE_OK) fail();
    statement_.reset(prepared);
    [[maybe_unused]] int position = 0;
    (bind(++position, values), ...);
  }

  // True if there is a row.
  bool step() {
    const int result = sqlite3_step(statement_.get());
    if (result != SQLITE_ROW && result != SQLITE_DONE) fail();
    return result == SQLITE_ROW;
  }
  int columns() { return sqlite3_column_count(statement_.get()); }
  // A column that the row lacks reads as null, which is 0 or no bytes.
  bool is_null(int column) { return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL; }
  uint64_t integer(int column) { return sqlite3_column_int64(statement_.get(), column); }
  std::span<const unsigned char> bytes(int column) {
    const void* data = sqlite3_column_blob(statement_.get(), column);
    return {static_cast<const unsigned char*>(data),
            static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
  }
  std::string text(int column) {
    const auto data = bytes(column);
    return {data.begin(), data.end()};
  }

 private:
  void bind(int position, uint64_t value) {
    sqlite3_bind_int64(statement_.get(), position, static_cast<int64_t>(value));
  }
  void bind(int position, const std::string& value) {
    sqlite3_bind_text(statement_.get(), position, value.c_str(), -1, SQLITE_STATIC);
  }
  void bind(int position, std::optional<uint64_t> value) {
    if (value) bind(position, *value);
  }
  void bind(int position, const Message& value) {
    sqlite3_bind_blob64(statement_.get(), position, value.bytes().data(), value.bytes().size(),
                        SQLITE_STATIC);
  }
  [[noreturn]] void fail() const { throw std::runtime_error(sqlite3_errmsg(database_)); }

  sqlite3* const database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_{nullptr, sqlite3_finalize};
};

RecordStore::RecordStore(const std::filesystem::path& state_folder, std::string node)
    : path_(state_folder / "records.db"),
      node_(std::move(node)),
      boot_(read_small_file("/proc/sys/kernel/random/boot_id")),
      lock_(lock_state_folder(state_folder)),
      database_(nullptr, sqlite3_close) {}

NodeRecords RecordStore::load() {
  NodeRecords records = open_and_read();
  machine_restarted_ = node_row_.boot != boot_;
  const auto is_live = [](const auto& entry) { return !entry.second.finished(); };
  if (!machine_restarted_ && node_row_.name != node_ &&
      std::ranges::any_of(records.containers, is_live)) {
    throw InputError(
        fmt::format("{} holds running containers of the node {}, and this agent is {}; keep "
                    "yarn.nodemanager.address as it was until they have ended",
                    path_.string(), node_row_.name, node_));
  }
  // Upgrades to format 2. A failure is ignored: a full disk must not keep the agent from its
  // containers, and the next save tries again.
  if (!has_checksums_) commit([](NodeRow&) {});
  return records;
}

std::string RecordStore::load_name() {
  open_and_read();
  return node_row_.name;
}

NodeRecords RecordStore::open_and_read() {
  try {
    open_database();
    read_node_row();
    NodeRecords records = read_records();
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
    return records;
  } catch (const InputError&) {
    throw;
  } catch (const std::runtime_error& error) {
    refuse_damaged(error.what());
  } catch (const kj::Exception&) {
    refuse_damaged("a container's record is damaged");
  }
}

void RecordStore::open_database() {
  std::error_code absent;
  const bool has_log = !std::filesystem::is_empty(path_.string() + "-wal", absent) && !absent;
  // Given an empty database, SQLite would delete the write-ahead log and silently start afresh.
  if (has_log && std::filesystem::is_empty(path_, absent)) throw std::runtime_error("it is empty");
  if (!std::filesystem::exists(path_, absent)) commit_count_.remove();
  sqlite3* opened = nullptr;
  const int result = sqlite3_open(path_.c_str(), &opened);
  database_.reset(opened);
  if (result != SQLITE_OK) throw std::runtime_error(sqlite3_errstr(result));
  // No checkpoint on close until the records are verified, so that damaged ones are left untouched.
  sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log ? 1 : 0, nullptr);

  execute("PRAGMA locking_mode = EXCLUSIVE");
  uint64_t format = 0;
  if (Statement version(opened, "PRAGMA user_version"); version.step()) format = version.integer(0);
  if (format > kFormatVersion) {
    throw InputError(
        fmt::format("{} has format {}, and this release reads only up to format {}; run the newer "
                    "release, or {}",
                    path_.string(), format, kFormatVersion, kWayBackToService));
  }
  if (Statement check(opened, "PRAGMA quick_check(1)"); check.step() && check.text(0) != "ok") {
    throw std::runtime_error("it fails SQLite's check of its pages");
  }
  if (format == 0 && commit_count_.read()) throw std::runtime_error("it has lost its records");
  has_checksums_ = format == kFormatVersion;
  execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  if (format != 0) return;
  std::random_device entropy;
  execute(
      fmt::format("BEGIN; {} INSERT INTO node (instance) VALUES ({}); PRAGMA user_version = 1;"
                  "COMMIT",
                  kRecordTables, std::uniform_int_distribution<int64_t>(1)(entropy)));
}

void RecordStore::read_node_row() {
  // Select every column, so that the checksum is noticed even if the format number is damaged.
  Statement node(database_.get(), "SELECT * FROM node");
  if (!node.step()) throw std::runtime_error("the node's own record is missing");
  node_row_ = {.instance = node.integer(0), .name = node.text(1), .boot = node.text(2)};
  if (!node.is_null(3)) node_row_.manager = {node.integer(3), node.integer(4)};
  if (has_checksums_ || node.columns() > 5) {
    node_row_.commits = node.integer(5);
    node_row_.rows_sum = node.integer(6);
    if (!has_checksums_ || node.integer(7) != checksum_of(node_row_)) {
      throw std::runtime_error("the node's own record fails its checksum");
    }
  }
  const auto counted = commit_count_.read();
  if (counted && counted->instance == node_row_.instance && counted->commits > node_row_.commits) {
    throw std::runtime_error(
        fmt::format("it has only {} of its {} commits", node_row_.commits, counted->commits));
  }
}

NodeRecords RecordStore::read_records() {
  NodeRecords records{.instance = node_row_.instance, .manager = node_row_.manager};
  uint64_t sum = 0;
  const auto verify = [&](uint64_t id, std::span<const unsigned char> record, uint64_t checksum) {
    sum += checksum;
    if (!has_checksums_ || checksum == row_checksum(id, record)) return;
    throw std::runtime_error(fmt::format("the record of container {} fails its checksum", id));
  };
  for (Statement row(database_.get(), "SELECT * FROM containers"); row.step();) {
    verify(row.integer(0), row.bytes(1), row.integer(2));
    const Message stored = Message::from_bytes(kType<wire::ContainerRecord>, row.bytes(1));
    ContainerRecord record = from_wire(stored.as<wire::ContainerRecord>());
    records.containers.emplace(record.id, std::move(record));
  }
  for (Statement row(database_.get(), "SELECT * FROM forgotten"); row.step();) {
    verify(row.integer(0), {}, row.integer(1));
    records.forgotten.add({row.integer(0)});
  }
  if (sum != node_row_.rows_sum) throw std::runtime_error("some of its records are missing");
  return records;
}

// It covers the tables' definitions too, as a damaged one changes what later writes do.
uint64_t RecordStore::checksum_of(const NodeRow& row) {
  if (!schema_checksum_) {
    uint32_t checksum = 0;
    for (Statement table(database_.get(), "SELECT sql FROM sqlite_master ORDER BY name");
         table.step();) {
      checksum = crc32_of(table.text(0), checksum);
    }
    schema_checksum_ = checksum;
  }
  const std::string manager =
      row.manager ? fmt::format("{}.{}", row.manager->cluster, row.manager->epoch) : "";
  return crc32_of(fmt::format("{} {} {} {} {} {}", row.instance, row.name, row.boot, manager,
                              row.commits, row.rows_sum),
                  *schema_checksum_);
}

void RecordStore::add_checksums(NodeRow& row) {
  execute(kChecksumColumns);
  for (const auto& [select, update] :
       {std::pair("SELECT id, record FROM containers",
                  "UPDATE containers SET checksum = ? WHERE id = ?"),
        std::pair("SELECT id FROM forgotten", "UPDATE forgotten SET checksum = ? WHERE id = ?")}) {
    std::map<uint64_t, uint64_t> checksums;
    for (Statement old(database_.get(), select); old.step();) {
      checksums[old.integer(0)] = row_checksum(old.integer(0), old.bytes(1));
    }
    for (const auto& [id, checksum] : checksums) {
      Statement(database_.get(), update, checksum, id).step();
      row.rows_sum += checksum;
    }
  }
}

std::optional<std::string> RecordStore::save(const NodeRecords& records,
                                             const UnsavedChanges& changes) {
  return commit([&](NodeRow& row) { write_changes(records, changes, row); });
}

std::optional<std::string> RecordStore::commit(const std::function<void(NodeRow&)>& write) {
  NodeRow row = node_row_;
  ++row.commits;
  try {
    execute("BEGIN");
    if (!has_checksums_) add_checksums(row);
    write(row);
    Statement(database_.get(),
              "UPDATE node SET name = ?, boot = ?, cluster = ?, epoch = ?, commits = ?, "
              "rows_sum = ?, checksum = ?",
              row.name, row.boot, row.manager ? std::optional(row.manager->cluster) : std::nullopt,
              row.manager ? std::optional(row.manager->epoch) : std::nullopt, row.commits,
              row.rows_sum, checksum_of(row))
        .step();
    execute("COMMIT");
  } catch (const std::runtime_error& error) {
    sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    return fmt::format("cannot write {} ({})", path_.string(), error.what());
  }
  has_checksums_ = true;
  node_row_ = std::move(row);
  commit_count_.write({node_row_.instance, node_row_.commits});
  return std::nullopt;
}

void RecordStore::write_changes(const NodeRecords& records, const UnsavedChanges& changes,
                                NodeRow& row) {
  const auto erase = [&](const std::string& rows, const auto&... values) {
    const std::string sql = fmt::format("DELETE FROM {} RETURNING checksum", rows);
    for (Statement gone(database_.get(), sql.c_str(), values...); gone.step();) {
      row.rows_sum -= gone.integer(0);
    }
  };
  const auto insert = [&](const char* sql, uint64_t checksum, const auto&... values) {
    Statement(database_.get(), sql, values..., checksum).step();
    row.rows_sum += checksum;
  };
  row.name = node_;
  row.boot = boot_;
  if (changes.manager) row.manager = records.manager;
  if (changes.forgotten_cleared) erase("forgotten");
  for (const ContainerId id : changes.containers) {
    erase("containers WHERE id = ?", id.value);
    if (const auto found = records.containers.find(id); found != records.containers.end()) {
      const Message record = to_message(found->second);
      insert("INSERT INTO containers VALUES (?, ?, ?)", row_checksum(id.value, record.bytes()),
             id.value, record);
    } else if (records.forgotten.contains(id)) {
      erase("forgotten WHERE id = ? OR id < ?", id.value, records.forgotten.ids().begin()->value);
      insert("INSERT INTO forgotten VALUES (?, ?)", row_checksum(id.value), id.value);
    }
  }
}

void RecordStore::execute(const std::string& sql) {
  if (sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw std::runtime_error(sqlite3_errmsg(database_.get()));
  }
}

void RecordStore::refuse_damaged(const std::string& cause) const {
  throw InputError(fmt::format(
      "cannot read {}: {}; if its disk is full or failing, mend that; if it is damaged, {}",
      path_.string(), cause, kWayBackToService));
}

}  // namespace heddle
