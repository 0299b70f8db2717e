#pragma once

#include <cstddef>

namespace heddle {

// The bytes that this process has allocated and not freed. Unlike resident memory, it leaves out
// what the allocator keeps for reuse.
size_t heap_bytes();

}  // namespace heddle
