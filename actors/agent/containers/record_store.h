#pragma once

#include <kj/io.h>

#include <filesystem>
#include <map>
#include <memory>

#include "actors/agent/containers/commit_count.h"
#include "actors/agent/containers/container_lifecycle.h"

namespace SQLite {
class Database;
class Statement;
}  // namespace SQLite

namespace heddle {

// A node's records in SQLite, and the lock that keeps a second agent out of their folder. Each
// row has a checksum, and the node's row has their sum, so a row that vanishes is noticed too.
class RecordStore {
 public:
  static constexpr int kFormatVersion = 2;

  // Throws InputError if the folder is in use, or its records are damaged or of a newer format.
  RecordStore(const std::filesystem::path& state_folder, std::string node);
  ~RecordStore() noexcept;

  // Throws InputError, as above, and if containers of a node with another name may still run.
  NodeRecords load();
  // The node's name when the records were last saved, or empty. Call it instead of load(); it
  // throws for the same damage.
  std::string load_name();
  // Whether the machine has restarted since the records were last saved. Valid after load().
  bool machine_restarted() const { return machine_restarted_; }

  // Returns the cause of a failure.
  std::optional<std::string> save(const NodeRecords& records, const UnsavedChanges& changes);

 private:
  struct NodeRow {
    uint64_t instance = 0;
    std::string name;
    std::string boot;
    std::optional<ManagerEpoch> manager;
    uint64_t commits = 0;
    uint64_t rows_sum = 0;  // Of the other tables' checksums.
  };

  NodeRecords open_and_read();
  void open_database();
  void read_node_row();
  NodeRecords read_records();
  // Compiled only once, and returned with no values bound.
  SQLite::Statement& prepared(const std::string& sql);
  uint32_t checksum_of(const NodeRow& row);
  void add_checksums(NodeRow& row);
  void write_node_row(const NodeRow& row);
  void write_changes(const NodeRecords& records, const UnsavedChanges& changes, NodeRow& row);
  // Runs `write` in a transaction, on the next version of the node's row. Returns the cause of a
  // failure.
  std::optional<std::string> commit(const std::function<void(NodeRow&)>& write);
  [[noreturn]] void refuse_damaged(const std::string& cause) const;

  const std::filesystem::path path_;
  const std::string node_;
  const std::string boot_;
  kj::AutoCloseFd lock_;
  std::unique_ptr<SQLite::Database> database_;
  std::map<std::string, std::unique_ptr<SQLite::Statement>> statements_;
  bool machine_restarted_ = false;
  CommitCount commit_count_{path_.string() + "-commits"};
  bool has_checksums_ = false;  // The first release's records get them with their next commit.
  std::optional<uint32_t> schema_checksum_;
  NodeRow node_row_;
};

}  // namespace heddle
