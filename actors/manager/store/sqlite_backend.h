#pragma once

#include "actors/manager/store/durable_store.h"

// The store as a SQLite file. A saved copy of any store is such a file too. Every function throws
// InputError, leaving the files as they are.
namespace heddle {

inline std::filesystem::path store_file_in(const std::filesystem::path& folder) {
  return folder / "heddle.sqlite";
}

// Creates the store if the folder has none. Refuses one that another manager has, or that is
// damaged or of a newer format.
std::unique_ptr<DurableStore> open_sqlite_backend(const std::filesystem::path& folder);

// Reads a saved copy, or a store that a manager is using. Does not check the format version.
StoreContents read_store_copy(const std::filesystem::path& file);
// Writes the file atomically, and fails if it exists.
void write_store_copy(const StoreContents& contents, const std::filesystem::path& file);
// FOLDER/STEM-TIME.sqlite, a name that is free. Creates the folder.
std::filesystem::path dated_store_copy(const std::filesystem::path& folder, std::string_view stem);

// Replaces the folder's store, even if that is damaged, and returns where the old one was kept.
// Refuses while a manager is using it.
std::optional<std::filesystem::path> replace_sqlite_store(const std::filesystem::path& folder,
                                                          const StoreContents& contents);

// Moves the store into `destination`, which is in ZooKeeper. The file is kept under another name,
// as a marker that stops a manager from starting empty there if HA is turned off again.
void move_sqlite_store(const std::filesystem::path& folder, DurableStore& destination);

}  // namespace heddle
