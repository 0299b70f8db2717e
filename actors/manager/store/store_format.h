#pragma once

#include "actors/manager/store/durable_store.h"
#include "actors/manager/store/state_backend.h"
#include "policies/model/input_error.h"

// The versions of what the manager stores, and the way from each to the next.
namespace heddle {

// The format that this release writes.
uint32_t current_store_format();

// Throws InputError if the format is a later release's.
void require_known_format(const std::string& store_name, uint32_t format);

class DamagedStore : public InputError {
 public:
  using InputError::InputError;
};

// Builds the error, with advice on how to recover.
DamagedStore damaged_store(const std::string& store_name, std::string_view cause);

// Throws DamagedStore unless the value is a complete Cap'n Proto message.
void require_whole_record(const std::string& store_name, const StoredEntry& entry);

}  // namespace heddle
