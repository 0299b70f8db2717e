#pragma once

#include "actors/manager/store/durable_store.h"

// The store as a SQLite file. A saved copy of any store is such a file too. Every function throws
// InputError, leaving the files as they are.
namespace heddle {

class Properties;

// heddle.manager.state-dir
std::filesystem::path state_folder(const Properties& site);
inline std::filesystem::path store_file_in(const std::filesystem::path& folder) {
  return folder / "heddle.sqlite";
}

// Creates the store if the folder has none. Refuses one that another manager has, or that is
// damaged or of a newer format.
std::unique_ptr<DurableStore> open_sqlite_backend(const std::filesystem::path& folder);

// Of a saved copy, or of a store that a manager is using. Its format may be any.
StoreContents read_store_copy(const std::filesystem::path& file);
// The file appears whole or not at all, and replaces none.
void write_store_copy(const StoreContents& contents, const std::filesystem::path& file);
// FOLDER/STEM-TIME.sqlite, a name that is free. Creates the folder.
std::filesystem::path dated_store_copy(const std::filesystem::path& folder, std::string_view stem);

// Puts a new store in the folder, whatever state the present one is in, and returns where that one
// was moved to. Refuses while a manager has it.
std::optional<std::filesystem::path> replace_sqlite_store(const std::filesystem::path& folder,
                                                          const StoreContents& contents);

// Into ZooKeeper's. The file stays under another name, which keeps a manager from starting empty
// there if HA is turned off again.
void move_sqlite_store(const std::filesystem::path& folder, DurableStore& destination);

}  // namespace heddle
