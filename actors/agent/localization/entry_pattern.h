#pragma once

#include "actors/agent/localization/archives.h"

namespace heddle {

// A filter for the archive entries whose whole path matches, or for all if the pattern is empty.
// Only the syntax that Java's regular expressions share with ECMAScript's is supported; any other
// throws std::runtime_error.
EntryFilter entries_matching(const std::string& pattern);

}  // namespace heddle
