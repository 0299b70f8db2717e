#pragma once

#include "actors/manager/store/state_backend.h"

// The bytes of the log: wire::LogBatches, each after its length and checksum.
namespace heddle::zookeeper {

std::string to_batches(std::span<const StoreChange> changes);
// False if the bytes are damaged; those before the damage have then been applied.
bool apply_batches(std::string_view bytes, StateBackend& backend);

// They point into the entries.
std::vector<StoreChange> puts_of(const std::vector<StoredEntry>& entries);

}  // namespace heddle::zookeeper
