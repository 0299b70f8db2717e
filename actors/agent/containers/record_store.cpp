#include "actors/agent/containers/record_store.h"

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Transaction.h>
#include <SQLiteCpp/VariadicBind.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/file.h>

#include <random>
#include <thread>

#include "actors/agent/container_record.h"
#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/supervisor/run_files.h"
#include "actors/agent/supervisor/small_files.h"
#include "actors/runtime/crc32.h"
#include "messages/message.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/model/ids.h"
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

constexpr std::string_view kRecordsRemedy =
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
  throw InputError(fmt::format("another agent is using {}; stop it, or set {} to another folder",
                               folder.string(), keys::kRecoveryFolder));
}

// A forgotten id has no record.
uint32_t row_checksum(uint64_t id, std::span<const unsigned char> record = {}) {
  return crc32_of({reinterpret_cast<const char*>(record.data()), record.size()},
                  crc32_of(std::to_string(id)));
}

// SQLite's integers are signed, so these two keep the bits and not the value.
int64_t to_column(uint64_t value) { return static_cast<int64_t>(value); }
uint64_t integer_at(const SQLite::Statement& row, int column) {
  return row.getColumn(column).getInt64();
}

// Valid until the statement's next step.
std::span<const unsigned char> bytes_at(const SQLite::Statement& row, int column) {
  const SQLite::Column value = row.getColumn(column);
  return {static_cast<const unsigned char*>(value.getBlob()), static_cast<size_t>(value.size())};
}

}  // namespace

RecordStore::RecordStore(const std::filesystem::path& state_folder, std::string node)
    : path_(state_folder / "records.db"),
      node_(std::move(node)),
      boot_(read_small_file("/proc/sys/kernel/random/boot_id")),
      lock_(lock_state_folder(state_folder)) {}

RecordStore::~RecordStore() noexcept = default;

NodeRecords RecordStore::load() {
  NodeRecords records = open_and_read();
  machine_restarted_ = node_row_.boot != boot_;
  const auto is_live = [](const auto& entry) { return !entry.second.finished(); };
  if (!machine_restarted_ && node_row_.name != node_ &&
      std::ranges::any_of(records.containers, is_live)) {
    throw InputError(
        fmt::format("{} holds running containers of the node {}, and this agent is {}; keep {} as "
                    "it was until they have ended",
                    path_.string(), node_row_.name, node_, keys::kNodeAddress));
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
    sqlite3_db_config(database_->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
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
  database_ =
      std::make_unique<SQLite::Database>(path_, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
  // No checkpoint on close until the records are verified, so that damaged ones are left untouched.
  sqlite3_db_config(database_->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log ? 1 : 0,
                    nullptr);

  database_->exec("PRAGMA locking_mode = EXCLUSIVE");
  const uint64_t format = database_->execAndGet("PRAGMA user_version").getInt64();
  if (format > kFormatVersion) {
    throw InputError(
        fmt::format("{} has format {}, and this release reads only up to format {}; run the newer "
                    "release, or {}",
                    path_.string(), format, kFormatVersion, kRecordsRemedy));
  }
  if (database_->execAndGet("PRAGMA quick_check(1)").getString() != "ok") {
    throw std::runtime_error("it fails SQLite's check of its pages");
  }
  if (format == 0 && commit_count_.read()) throw std::runtime_error("it has lost its records");
  has_checksums_ = format == kFormatVersion;
  database_->exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  if (format != 0) return;
  std::random_device entropy;
  database_->exec(
      fmt::format("BEGIN; {} INSERT INTO node (instance) VALUES ({}); PRAGMA user_version = 1;"
                  "COMMIT",
                  kRecordTables, std::uniform_int_distribution<int64_t>(1)(entropy)));
}

void RecordStore::read_node_row() {
  // Select every column, so that the checksum is noticed even if the format number is damaged.
  SQLite::Statement node(*database_, "SELECT * FROM node");
  if (!node.executeStep()) throw std::runtime_error("the node's own record is missing");
  node_row_ = {.instance = integer_at(node, 0),
               .name = node.getColumn(1).getString(),
               .boot = node.getColumn(2).getString()};
  if (!node.isColumnNull(3)) node_row_.manager = {integer_at(node, 3), integer_at(node, 4)};
  if (has_checksums_ || node.getColumnCount() > 5) {
    node_row_.commits = integer_at(node, 5);
    node_row_.rows_sum = integer_at(node, 6);
    if (!has_checksums_ || integer_at(node, 7) != checksum_of(node_row_)) {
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
  const auto verify = [&](const SQLite::Statement& row, std::span<const unsigned char> record,
                          int checksum_column) {
    if (!has_checksums_) return;
    const uint64_t id = integer_at(row, 0);
    const uint64_t checksum = integer_at(row, checksum_column);
    sum += checksum;
    if (checksum == row_checksum(id, record)) return;
    throw std::runtime_error(fmt::format("the record of container {} fails its checksum", id));
  };
  for (SQLite::Statement row(*database_, "SELECT * FROM containers"); row.executeStep();) {
    verify(row, bytes_at(row, 1), 2);
    const Message stored = Message::from_bytes(kType<wire::ContainerRecord>, bytes_at(row, 1));
    ContainerRecord record = from_wire(stored.as<wire::ContainerRecord>());
    records.containers.emplace(record.id, std::move(record));
  }
  for (SQLite::Statement row(*database_, "SELECT * FROM forgotten"); row.executeStep();) {
    verify(row, {}, 1);
    records.forgotten.add({integer_at(row, 0)});
  }
  if (sum != node_row_.rows_sum) throw std::runtime_error("some of its records are missing");
  return records;
}

// It covers the tables' definitions too, as a damaged one changes what later writes do.
uint32_t RecordStore::checksum_of(const NodeRow& row) {
  if (!schema_checksum_) {
    uint32_t checksum = 0;
    for (SQLite::Statement table(*database_, "SELECT sql FROM sqlite_master ORDER BY name");
         table.executeStep();) {
      checksum = crc32_of(table.getColumn(0).getString(), checksum);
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
  database_->exec(kChecksumColumns);
  for (const auto& [select, update] :
       {std::pair("SELECT id, record FROM containers",
                  "UPDATE containers SET checksum = ? WHERE id = ?"),
        std::pair("SELECT id, NULL FROM forgotten",
                  "UPDATE forgotten SET checksum = ? WHERE id = ?")}) {
    std::map<uint64_t, uint32_t> checksums;
    for (SQLite::Statement old(*database_, select); old.executeStep();) {
      checksums[integer_at(old, 0)] = row_checksum(integer_at(old, 0), bytes_at(old, 1));
    }
    for (const auto& [id, checksum] : checksums) {
      SQLite::Statement set(*database_, update);
      SQLite::bind(set, checksum, to_column(id));
      set.exec();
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
    SQLite::Transaction transaction(*database_);
    if (!has_checksums_) add_checksums(row);
    write(row);
    write_node_row(row);
    transaction.commit();
  } catch (const SQLite::Exception& error) {
    return fmt::format("cannot write {} ({})", path_.string(), error.what());
  }
  has_checksums_ = true;
  node_row_ = std::move(row);
  commit_count_.write({node_row_.instance, node_row_.commits});
  return std::nullopt;
}

SQLite::Statement& RecordStore::prepared(const std::string& sql) {
  std::unique_ptr<SQLite::Statement>& statement = statements_[sql];
  if (!statement) statement = std::make_unique<SQLite::Statement>(*database_, sql);
  statement->tryReset();  // It would only repeat the last run's error.
  statement->clearBindings();
  return *statement;
}

void RecordStore::write_node_row(const NodeRow& row) {
  SQLite::Statement& update = prepared(
      "UPDATE node SET name = ?, boot = ?, commits = ?, rows_sum = ?, "
      "checksum = ?, cluster = ?6, epoch = ?7");
  SQLite::bind(update, row.name, row.boot, to_column(row.commits), to_column(row.rows_sum),
               checksum_of(row));
  if (row.manager) {
    update.bind(6, to_column(row.manager->cluster));
    update.bind(7, to_column(row.manager->epoch));
  }
  update.exec();
}

void RecordStore::write_changes(const NodeRecords& records, const UnsavedChanges& changes,
                                NodeRow& row) {
  const auto erase = [&](std::string_view rows, auto... ids) {
    SQLite::Statement& gone = prepared(fmt::format("DELETE FROM {} RETURNING checksum", rows));
    SQLite::bind(gone, to_column(ids.value)...);
    while (gone.executeStep()) row.rows_sum -= integer_at(gone, 0);
  };
  const auto insert = [&](const char* sql, ContainerId id, std::span<const unsigned char> record) {
    const uint32_t checksum = row_checksum(id.value, record);
    SQLite::Statement& added = prepared(sql);
    SQLite::bind(added, to_column(id.value), checksum);
    if (!record.empty()) added.bindNoCopy(3, record.data(), static_cast<int>(record.size()));
    added.exec();
    row.rows_sum += checksum;
  };
  row.name = node_;
  row.boot = boot_;
  if (changes.manager) row.manager = records.manager;
  if (changes.forgotten_cleared) erase("forgotten");
  for (const ContainerId id : changes.containers) {
    erase("containers WHERE id = ?", id);
    if (const auto found = records.containers.find(id); found != records.containers.end()) {
      insert("INSERT INTO containers VALUES (?1, ?3, ?2)", id, to_message(found->second).bytes());
    } else if (records.forgotten.contains(id)) {
      erase("forgotten WHERE id = ? OR id < ?", id, *records.forgotten.ids().begin());
      insert("INSERT INTO forgotten VALUES (?1, ?2)", id, {});
    }
  }
}

void RecordStore::refuse_damaged(const std::string& cause) const {
  throw InputError(fmt::format(
      "cannot read {}: {}; if its disk is full or failing, mend that; if it is damaged, {}",
      path_.string(), cause, kRecordsRemedy));
}

}  // namespace heddle
