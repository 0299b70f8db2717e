#pragma once

#include <cstddef>

// A large cluster's state does not fit in the CPU's caches. Prefetching lets the misses overlap.
namespace heddle {

inline constexpr size_t kCacheLine = 64;

// `from` should be at the start of a cache line. Inlined by force, since GCC drops calls to a
// function that only prefetches.
[[gnu::always_inline]] inline void prefetch(const void* from, const void* to) {
  const auto* first = static_cast<const char*>(from);
  const auto bytes = static_cast<size_t>(static_cast<const char*>(to) - first);
#pragma GCC unroll 16
  for (size_t offset = 0; offset < bytes; offset += kCacheLine) __builtin_prefetch(first + offset);
}

template <class Object>
[[gnu::always_inline]] inline void prefetch(const Object& object) {
  prefetch(&object, &object + 1);
  __builtin_prefetch(reinterpret_cast<const char*>(&object + 1) - 1);
}

}  // namespace heddle
