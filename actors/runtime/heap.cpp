#include "actors/runtime/heap.h"

#ifdef __SANITIZE_ADDRESS__

// ASan replaces the allocator.
extern "C" size_t __sanitizer_get_current_allocated_bytes();
size_t heddle::heap_bytes() { return __sanitizer_get_current_allocated_bytes(); }

#else

#include <jemalloc/jemalloc.h>

#include <cstdint>

size_t heddle::heap_bytes() {
  uint64_t refresh = 1;  // jemalloc's figures are as of the last write to "epoch".
  mallctl("epoch", nullptr, nullptr, &refresh, sizeof(refresh));
  size_t bytes = 0;
  size_t length = sizeof(bytes);
  mallctl("stats.allocated", &bytes, &length, nullptr, 0);
  return bytes;
}

#endif
