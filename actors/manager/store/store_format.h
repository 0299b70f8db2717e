#pragma once

#include "actors/manager/store/durable_store.h"
#include "policies/model/input_error.h"

// The versions of what the manager stores, and the way from each to the next.
namespace heddle {

// The one that this release writes.
uint32_t current_store_format();

// Throws InputError if the format is a later release's.
void require_known_format(const std::string& store_name, uint32_t format);

class DamagedStore : public InputError {
 public:
  using InputError::InputError;
};

// With the way back to service.
DamagedStore damaged_store(const std::string& store_name, std::string_view cause);

// Throws damaged_store() unless the value is a whole record.
void require_whole_record(const std::string& store_name, const StoredEntry& entry);

}  // namespace heddle
