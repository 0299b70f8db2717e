#include "actors/manager/store/store_migrations.h"

namespace heddle {
namespace {

// Format 2 has the same records. The store adds their checksums as it writes them.
void add_checksums(std::vector<StoredEntry>& /*entries*/) {}

}  // namespace

const std::vector<StoreMigration>& store_migrations() {
  static const std::vector<StoreMigration> kMigrations = {add_checksums};
  return kMigrations;
}

}  // namespace heddle
