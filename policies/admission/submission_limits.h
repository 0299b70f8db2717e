#pragma once

#include <span>
#include <string>
#include <vector>

#include "policies/admission/submission.h"
#include "policies/model/time.h"

// The limits on a submission that are the same in every queue. Each check throws InputError.
namespace heddle {

inline constexpr size_t kMaxTasks = 100'000;  // So that a report of them all fits in a frame.
inline constexpr size_t kMaxRetries = 100;
inline constexpr size_t kMaxShippedBytes = size_t{16} << 20;
// For a lifetime or a delay: enough for any job, and adding it to a time cannot overflow.
inline constexpr Duration kLongestSpan = std::chrono::hours(24 * 365 * 100);

// The limits that a site can set.
struct SubmissionLimits {
  size_t most_tasks = kMaxTasks;
  uint32_t default_attempts = 0;
  uint32_t most_attempts = 0;
};
struct TagLimits {
  size_t most_tags = 0;
  size_t most_characters = 0;
};

// The sizes of what a YARN submission says about launching its master.
struct LaunchSizes {
  size_t resource_requests = 0;
  size_t credential_bytes = 0;
  size_t context_bytes = 0;
  size_t longest_access_list_bytes = 0;
  size_t log_aggregation_bytes = 0;
};

// Call it before decoding the credentials, as their size bounds that work.
void check_launch_sizes(const LaunchSizes& sizes);

// Checks the name, the program and the groups. Returns the number of tasks, which is 0 for an
// application with a master.
size_t check_submission(const Submission& submission, const SubmissionLimits& limits);

// In lower case, and each once, as YARN keeps them.
std::vector<std::string> choose_tags(std::span<const std::string> requested);
void check_tags(std::span<const std::string> requested, const TagLimits& limits);

std::string choose_type(std::string_view requested);
uint32_t choose_attempts(uint32_t requested, const SubmissionLimits& limits);

}  // namespace heddle
