#pragma once

#include <cstddef>

// A large cluster's ledger is in no cache, and misses that are asked for together overlap.
namespace heddle::engine {

inline constexpr size_t kCacheLine = 64;

// Inlined by force, as GCC drops a call to a function that only prefetches.
[[gnu::always_inline]] inline void prefetch(const void* from, const void* to) {
  const auto* last = static_cast<const char*>(to) - 1;
  for (const auto* at = static_cast<const char*>(from); at < last; at += kCacheLine) {
    __builtin_prefetch(at);
  }
  __builtin_prefetch(last);
}

template <class Object>
[[gnu::always_inline]] inline void prefetch(const Object& object) {
  prefetch(&object, &object + 1);
}

}  // namespace heddle::engine
