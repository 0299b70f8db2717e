#pragma once

#include <atomic>
#include <cstdint>

namespace heddle {

// What a real machine counts for /metrics. They are atomics, so that a scrape can read them even
// while the machine's loop is stuck on a disk.
struct MachineMetrics {
  using Count = std::atomic<int64_t>;

  struct Folders {
    Count good = 0;
    Count bad = 0;
  };

  Folders local_folders;
  Folders log_folders;
  Count downloads_in_progress = 0;
  Count downloads_succeeded = 0;
  Count downloads_failed = 0;
  Count download_bytes = 0;
  Count download_micros = 0;
  Count cache_hits = 0;
  Count cache_bytes = 0;
};

}  // namespace heddle
