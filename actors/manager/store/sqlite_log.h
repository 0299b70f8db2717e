#pragma once

#include <filesystem>

namespace heddle {

// Detects lost commits in a database's write-ahead log. SQLite takes any damage there for a write
// torn by a crash, and silently drops the commits from there on. Call this before opening the
// database, which destroys the evidence. Another process may be writing.
bool sqlite_log_has_lost_commits(const std::filesystem::path& database);

}  // namespace heddle
