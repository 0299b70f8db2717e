#include "actors/manager/store/store_format.h"

#include <fmt/core.h>

#include "actors/manager/store/store_migrations.h"
#include "messages/message.h"
#include "policies/config/keys/daemon_keys.h"

namespace heddle {

uint32_t current_store_format() { return static_cast<uint32_t>(store_migrations().size()) + 1; }

void require_known_format(const std::string& store_name, uint32_t format) {
  if (format == 0) throw damaged_store(store_name, "it has no format");
  if (format <= current_store_format()) return;
  throw InputError(fmt::format(
      "{} has format {}, and this release reads up to {}; it was left as it is. Run the newer "
      "release, or go back with 'heddle store restore FILE': the migration saved a copy, "
      "format-{}-TIME.sqlite, in the {} of the manager that made it",
      store_name, format, current_store_format(), current_store_format(), keys::kStateFolder));
}

DamagedStore damaged_store(const std::string& store_name, std::string_view cause) {
  return DamagedStore(fmt::format(
      "{} is damaged ({}), and was left as it is. Go back to a saved copy with 'heddle store "
      "restore FILE', or start empty with 'heddle store reset', which ends every application",
      store_name, cause));
}

void require_whole_record(const std::string& store_name, const StoredEntry& entry) {
  try {
    Message::from_bytes(0, entry.bytes());
  } catch (const kj::Exception&) {
    throw damaged_store(store_name, fmt::format("the record {} cannot be read", entry.key));
  }
}

}  // namespace heddle
