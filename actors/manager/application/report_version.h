#pragma once

#include <cstdint>

namespace heddle {

// Counts the changes to an application's report, so that a client can wait for the next one and be
// sent only the containers that changed.
class ReportVersion {
 public:
  // Each start of the actor has a random, odd base, so that no version from an earlier start
  // matches. A settled application never changes, so its base is fixed, and even.
  ReportVersion(bool settled, uint32_t random) : base_(settled ? 2 : random | 1) {}

  uint64_t value() const { return uint64_t{base_} << 32 | changes_; }
  // Returns the number of this change.
  uint32_t bump() { return ++changes_; }
  // How many of the changes a client that holds this version has seen.
  uint32_t changes_seen_by(uint64_t version) const {
    return version >> 32 == base_ ? static_cast<uint32_t>(version) : 0;
  }

 private:
  uint32_t base_;
  uint32_t changes_ = 0;
};

}  // namespace heddle
