#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "policies/model/time.h"
#include "policies/node/settings.h"

// Which of an agent's folders may be used, and whether its node may take work.
namespace heddle {

// A disk check that takes longer than this makes the node unhealthy.
inline constexpr Duration kDiskCheckTimeout = std::chrono::seconds(60);

struct FolderStatus {
  enum class State { good, full, failed };

  std::filesystem::path folder;
  State state = State::good;
  // Has no measured figure, so the health report does not change with each check.
  std::string cause;
};

struct DiskSpace {
  uint64_t size_bytes = 0;  // 0 for a file system that has no size, such as ramfs.
  uint64_t free_bytes = 0;
  uint64_t available_bytes = 0;  // What is free, less what is reserved for root.
};

// Good or full. A disk that was full must meet the stricter watermarks, so that its state does not
// flap.
FolderStatus status_for_space(const FolderStatus& last, const DiskSpace& space,
                              const DiskCheckSettings& settings);
FolderStatus status_for_write_error(const std::filesystem::path& folder, std::error_code error);

// The agent's own subfolder in each of the folders that one key lists.
struct FolderGroup {
  std::string_view key;
  std::vector<FolderStatus> folders;

  std::vector<std::filesystem::path> good() const;
};

struct DiskStatus {
  FolderGroup work;
  FolderGroup logs;
  FolderStatus state;
};

struct HealthChecks {
  DiskStatus disks;
  bool disk_check_timed_out = false;
  std::optional<std::string> save_failure;                 // Of the agent's records.
  std::vector<std::optional<std::string>> script_reports;  // Each is absent until its first run.
};

// Sentences on why the node must take no work. Empty if it is healthy.
std::string health_report(const HealthChecks& checks, const DiskCheckSettings& settings);

}  // namespace heddle
