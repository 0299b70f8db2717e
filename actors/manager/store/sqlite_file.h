#pragma once

#include <kj/io.h>

#include "actors/manager/store/durable_store.h"

namespace heddle {

enum class SqliteUse {
  live,      // By the manager, in WAL mode, so that a copy can be saved beside it.
  one_file,  // To write a copy, which then has no side files.
  read_only,
};

// The file must exist; for `one_file` it must be empty. For other uses, nothing is written until
// the first commit. The store holds `lock` until the database is closed. Throws InputError.
std::unique_ptr<DurableStore> open_sqlite_file(const std::filesystem::path& file, SqliteUse use,
                                               kj::AutoCloseFd lock = {});

}  // namespace heddle
