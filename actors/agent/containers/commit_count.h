#pragma once

#include <kj/io.h>

#include <filesystem>
#include <optional>

namespace heddle {

// How many commits an agent's database has had, kept in a file beside it to detect lost ones.
// SQLite takes a damaged write-ahead log for one that a crash cut short, and silently drops the
// commits from there on. The count is written after each commit and never synced, so it may lag but
// is never ahead.
class CommitCount {
 public:
  struct Reading {
    uint64_t instance = 0;  // The NodeRecords::instance that the count belongs to.
    uint64_t commits = 0;
  };

  explicit CommitCount(std::filesystem::path path) : path_(std::move(path)) {}

  // Nothing if the file is absent or damaged, which proves nothing about the records.
  std::optional<Reading> read() const;
  void write(Reading reading);
  void remove() const;

 private:
  const std::filesystem::path path_;
  kj::AutoCloseFd file_;
};

}  // namespace heddle
