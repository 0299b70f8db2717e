#pragma once

#include "actors/manager/store/state_backend.h"

// Encodes changes for the log: wire::LogBatches, each preceded by its length and checksum.
namespace heddle::zookeeper {

std::string to_batches(std::span<const StoreChange> changes);
// False if the bytes are damaged, in which case the batches before the damage have been applied.
bool apply_batches(std::string_view bytes, StateBackend& backend);

// The changes point into `entries`, which must outlive them.
std::vector<StoreChange> puts_of(const std::vector<StoredEntry>& entries);

}  // namespace heddle::zookeeper
