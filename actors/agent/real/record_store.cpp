#include "actors/agent/real/record_store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/file.h>

#include <random>
#include <thread>

#include "actors/agent/real/folder_tree.h"
#include "actors/agent/supervisor/run_files.h"
#include "policies/input_error.h"

namespace heddle {
namespace {

constexpr const char* kRecordTables = R"(
  CREATE TABLE node (instance INTEGER, name TEXT, boot TEXT, cluster INTEGER, epoch INTEGER);
  CREATE TABLE containers (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE forgotten (id INTEGER PRIMARY KEY);
)";

constexpr std::string_view kWayBackToService =
    "move it away, with any records.db-wal beside it, and start the agent again, which stops this "
    "node's containers";

kj::AutoCloseFd lock_state_folder(const std::filesystem::path& folder) {
  const kj::AutoCloseFd file(open((folder / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (file.get() < 0) throw_errno("cannot open the lock in", folder);
  // Above the numbers that a starting supervisor replaces: see spawn_supervisor().
  kj::AutoCloseFd lock(fcntl(file.get(), F_DUPFD_CLOEXEC, kOrdersFifo.descriptor + 1));
  // An agent that was killed a moment ago holds it until its last thread has gone.
  for (int attempt = 0; attempt < 50; ++attempt) {
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  throw InputError(fmt::format(
      "another agent is using {}; stop it, or set yarn.nodemanager.recovery.dir to another folder",
      folder.string()));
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
  try {
    open_database();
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
  // SQLite would delete the log, and begin anew.
  if (has_log && std::filesystem::is_empty(path_, absent)) throw std::runtime_error("it is empty");
  sqlite3* opened = nullptr;
  const int result = sqlite3_open(path_.c_str(), &opened);
  database_.reset(opened);
  if (result != SQLITE_OK) throw std::runtime_error(sqlite3_errstr(result));
  // Closing would write the log into records that may yet be refused.
  sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log ? 1 : 0, nullptr);

  execute("PRAGMA locking_mode = EXCLUSIVE");
  uint64_t format = 0;
  if (Statement version(opened, "PRAGMA user_version"); version.step()) format = version.integer(0);
  if (format > kFormatVersion) {
    throw InputError(fmt::format(
        "{} has format {}, and this release reads only format {}; run the newer release, or {}",
        path_.string(), format, kFormatVersion, kWayBackToService));
  }
  if (Statement check(opened, "PRAGMA quick_check(1)"); check.step() && check.text(0) != "ok") {
    throw std::runtime_error("it fails SQLite's check of its pages");
  }
  execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  if (format != 0) return;
  std::random_device entropy;
  execute(fmt::format(
      "BEGIN; {} INSERT INTO node (instance) VALUES ({}); PRAGMA user_version = {};"
      "COMMIT",
      kRecordTables, std::uniform_int_distribution<int64_t>(1)(entropy), kFormatVersion));
}

NodeRecords RecordStore::read_records() {
  NodeRecords records;
  Statement node(database_.get(), "SELECT instance, name, boot, cluster, epoch FROM node");
  if (!node.step()) throw std::runtime_error("the node's own record is missing");
  records.instance = node.integer(0);
  machine_restarted_ = node.text(2) != boot_;
  if (!node.is_null(3)) records.manager = {node.integer(3), node.integer(4)};

  for (Statement row(database_.get(), "SELECT record FROM containers"); row.step();) {
    const Message stored = Message::from_bytes(kType<wire::ContainerRecord>, row.bytes(0));
    ContainerRecord record = from_wire(stored.as<wire::ContainerRecord>());
    if (!record.finished() && !machine_restarted_ && node.text(1) != node_) {
      throw InputError(
          fmt::format("{} holds running containers of the node {}, and this agent is {}; keep "
                      "yarn.nodemanager.address as it was until they have ended",
                      path_.string(), node.text(1), node_));
    }
    records.containers.emplace(record.id, std::move(record));
  }
  for (Statement row(database_.get(), "SELECT id FROM forgotten"); row.step();) {
    records.forgotten.add({row.integer(0)});
  }
  return records;
}

std::optional<std::string> RecordStore::save(const NodeRecords& records,
                                             const UnsavedChanges& changes) {
  try {
    execute("BEGIN");
    write_changes(records, changes);
    execute("COMMIT");
    header_saved_ = true;
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    return fmt::format("cannot write {} ({})", path_.string(), error.what());
  }
}

void RecordStore::write_changes(const NodeRecords& records, const UnsavedChanges& changes) {
  const auto run = [this](const char* sql, const auto&... values) {
    Statement(database_.get(), sql, values...).step();
  };
  if (!header_saved_) run("UPDATE node SET name = ?, boot = ?", node_, boot_);
  if (changes.manager) {
    run("UPDATE node SET cluster = ?, epoch = ?", records.manager->cluster, records.manager->epoch);
  }
  if (changes.forgotten_cleared) run("DELETE FROM forgotten");
  for (const ContainerId id : changes.containers) {
    if (const auto found = records.containers.find(id); found != records.containers.end()) {
      run("REPLACE INTO containers VALUES (?, ?)", id.value, to_message(found->second));
      continue;
    }
    run("DELETE FROM containers WHERE id = ?", id.value);
    if (!records.forgotten.contains(id)) continue;
    run("REPLACE INTO forgotten VALUES (?)", id.value);
    run("DELETE FROM forgotten WHERE id < ?", records.forgotten.ids().begin()->value);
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
