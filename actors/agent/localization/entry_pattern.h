#pragma once

#include "actors/agent/files/archives.h"

namespace heddle {

// Wants the entries whose whole path matches, or all if the pattern is empty. It reads what Java's
// regular expressions share with ECMAScript's, and throws std::runtime_error for any other.
EntryFilter entries_matching(const std::string& pattern);

}  // namespace heddle
