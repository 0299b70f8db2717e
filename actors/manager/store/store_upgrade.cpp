#include "actors/manager/store/store_upgrade.h"

#include <fmt/core.h>

#include "actors/manager/store/sqlite_backend.h"
#include "actors/manager/store/state_backend.h"
#include "actors/manager/store/store_format.h"
#include "actors/manager/store/store_migrations.h"

namespace heddle {

std::optional<std::filesystem::path> make_store_ready(DurableStore& store,
                                                      const std::filesystem::path& folder) {
  const std::string name = store.name();
  require_known_format(name, store.format());
  store.scan([&](const StoredEntry& entry) { require_whole_record(name, entry); });
  if (store.format() == current_store_format()) return std::nullopt;

  StoreContents contents = contents_of(store);
  auto copy = dated_store_copy(folder, fmt::format("format-{}", contents.format));
  write_store_copy(contents, copy);
  for (; contents.format < current_store_format(); ++contents.format) {
    store_migrations()[contents.format - 1](contents.entries);
  }
  store.replace(contents);
  return copy;
}

}  // namespace heddle
