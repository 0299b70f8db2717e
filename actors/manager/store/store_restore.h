#pragma once

#include "actors/manager/store/durable_store.h"

namespace heddle {

// Prepares a saved copy for restoring, by raising its epoch to cover any used since the save.
// Agents reject an epoch below one that they have seen, and container ids must not repeat.
// `replaced` is the store being overwritten, or nullopt if that is unreadable.
StoreContents fit_to_restore(StoreContents copy, const std::optional<StoreContents>& replaced);

// Whether both are of one cluster, and a manager has led from `one` in a later epoch.
bool is_ahead_of(const StoreContents& one, const StoreContents& other);

}  // namespace heddle
