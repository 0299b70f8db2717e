#pragma once

#include "actors/manager/store/durable_store.h"

namespace heddle {

// A saved copy as it must be put back. Agents obey no epoch below one that they have met, and ids
// must not be given twice, so its epoch moves past any since. `replaced` is none if it is
// unreadable.
StoreContents fit_to_restore(StoreContents copy, const std::optional<StoreContents>& replaced);

// Whether both are of one cluster, and a manager has led from `one` in a later epoch.
bool is_ahead_of(const StoreContents& one, const StoreContents& other);

}  // namespace heddle
