#pragma once

#include <kj/mutex.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace heddle {

struct Gpu {
  uint32_t minor = 0;  // As in /dev/nvidiaN.
  std::string uuid;    // Empty if it is not known.
  std::string fault;   // Empty if it is sound.
  std::optional<int64_t> busy_percent;
  std::optional<int64_t> used_mb;
  std::optional<int64_t> total_mb;
};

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
  Count bridge_starts = 0;
  Count services_running = 0;
  Count services_failed = 0;
  Count uploads_succeeded = 0;
  Count uploads_failed = 0;
  Count uploads_pending = 0;
  Count uploads_abandoned = 0;
  kj::MutexGuarded<std::vector<Gpu>> gpus;
};

}  // namespace heddle
