#pragma once

#include "actors/manager/store/durable_store.h"

namespace heddle {

// Checks every record, and brings an older format up to date after saving a copy in `folder`.
// Returns that copy's path. Throws InputError, having changed nothing.
std::optional<std::filesystem::path> make_store_ready(DurableStore& store,
                                                      const std::filesystem::path& folder);

}  // namespace heddle
