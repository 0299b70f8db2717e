#pragma once

#include "actors/manager/store/state_backend.h"

namespace heddle {

// Rewrites a store's entries for the next format. It may add, remove and reorder them.
using StoreMigration = void (*)(std::vector<StoredEntry>& entries);

// The first leads from format 1 to 2, and so on. Adding a field to a record needs none.
const std::vector<StoreMigration>& store_migrations();

}  // namespace heddle
