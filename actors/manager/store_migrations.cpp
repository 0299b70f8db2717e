#include "actors/manager/store_migrations.h"

namespace heddle {

const std::vector<StoreMigration>& store_migrations() {
  static const std::vector<StoreMigration> kMigrations = {};
  return kMigrations;
}

}  // namespace heddle
