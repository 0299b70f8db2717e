#pragma once

#include <filesystem>

namespace heddle {

// After a crash, SQLite takes any damage in a database's write-ahead log for a write that was cut
// short, and drops the commits from there on without a word. This tells the two apart. Call it
// before the database is opened, which destroys the evidence. Another process may be writing.
bool sqlite_log_has_lost_commits(const std::filesystem::path& database);

}  // namespace heddle
