#pragma once

#include <kj/string.h>

// Cap'n Proto 0.9 counts on C++20 to reverse these comparisons, which Clang 16 and later refuse to
// do for a type that also declares operator!=. Only Clang reads this file.
namespace kj {
inline bool operator==(const char* left, const StringPtr& right) { return right.operator==(left); }
inline bool operator!=(const char* left, const StringPtr& right) { return right.operator!=(left); }
}  // namespace kj
