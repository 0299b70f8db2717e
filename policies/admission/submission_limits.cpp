#include "policies/admission/submission_limits.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>

#include "policies/config/keys/master_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/java_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// Generous, because YARN has no limit, and Hive and Spark name applications after whole queries.
constexpr size_t kMaxNameCharacters = size_t{64} << 10;
constexpr size_t kMaxTypeCharacters = 20;
constexpr size_t kMaxProgramBytes = size_t{2} << 20;
constexpr size_t kMaxMasterRequests = 10'000;
constexpr size_t kMaxCredentialBytes = size_t{512} << 10;
constexpr size_t kMaxLaunchContextBytes = size_t{2} << 20;
constexpr size_t kMaxAccessListBytes = size_t{16} << 10;
constexpr size_t kMaxLogAggregationBytes = 4096;  // Every container's token repeats it.

void require_at_most(size_t amount, size_t most, std::string_view what) {
  if (amount <= most) return;
  throw InputError(
      fmt::format("the submission has {} {}, and the limit is {}", amount, what, most));
}

size_t count_tasks(std::span<const Submission::Group> groups) {
  size_t tasks = 0;
  for (const Submission::Group& group : groups) {
    if (group.count == 0) throw InputError("a group of the job has no tasks");
    if (group.delay < Duration::zero() || group.delay > kLongestSpan) {
      throw InputError("a group's delay is not between 0 and 100 years");
    }
    if (group.strict_locality && group.preferred_places == 0) {
      throw InputError("strict locality needs a preferred host or rack");
    }
    tasks += group.count;
  }
  if (tasks == 0) throw InputError("the job has no tasks");
  return tasks;
}

}  // namespace

void check_launch_sizes(const LaunchSizes& sizes) {
  require_at_most(sizes.resource_requests, kMaxMasterRequests, "resource requests for its master");
  require_at_most(sizes.credential_bytes, kMaxCredentialBytes, "bytes of credentials");
  require_at_most(sizes.context_bytes, kMaxLaunchContextBytes,
                  "bytes in its master's launch context");
  require_at_most(sizes.longest_access_list_bytes, kMaxAccessListBytes, "bytes in an access list");
  require_at_most(sizes.log_aggregation_bytes, kMaxLogAggregationBytes,
                  "bytes in its log aggregation context");
}

size_t check_submission(const Submission& submission, const SubmissionLimits& limits) {
  if (submission.lifetime < Duration::zero()) throw InputError("the job's lifetime is negative");
  require_at_most(submission.retries, kMaxRetries, "retries");
  require_at_most(submission.shipped_bytes, kMaxShippedBytes, "bytes of shipped files");
  require_at_most(submission.program_bytes, kMaxProgramBytes, "bytes of arguments and environment");
  require_at_most(java_length(submission.name), kMaxNameCharacters, "characters in its name");
  if (submission.master) {
    if (!submission.master->unmanaged && count_tasks(submission.groups) != 1) {
      throw InputError("an application has one master");
    }
    return 0;
  }
  if (submission.arguments == 0) throw InputError("the job names no program");
  const size_t tasks = count_tasks(submission.groups);
  require_at_most(tasks, limits.most_tasks, "tasks");
  return tasks;
}

std::vector<std::string> choose_tags(std::span<const std::string> requested) {
  std::vector<std::string> tags;
  absl::flat_hash_set<std::string> seen;
  for (const std::string& tag : requested) {
    if (const auto [kept, is_new] = seen.insert(lower_case(tag)); is_new) tags.push_back(*kept);
  }
  return tags;
}

void check_tags(std::span<const std::string> requested, const TagLimits& limits) {
  require_at_most(choose_tags(requested).size(), limits.most_tags,
                  fmt::format("tags ({})", keys::kMaxTags));
  for (const std::string& tag : requested) {
    require_at_most(java_length(tag), limits.most_characters,
                    fmt::format("characters in a tag ({})", keys::kMaxTagLength));
    if (std::ranges::any_of(tag, [](unsigned char byte) { return byte < ' ' || byte > '~'; })) {
      throw InputError(fmt::format("the tag {} is not printable ASCII", in_quotes(tag)));
    }
  }
}

std::string choose_type(std::string_view requested) {
  return std::string(requested.empty() ? "YARN" : first_characters(requested, kMaxTypeCharacters));
}

uint32_t choose_attempts(uint32_t requested, const SubmissionLimits& limits) {
  return std::min(requested == 0 ? limits.default_attempts : requested, limits.most_attempts);
}

}  // namespace heddle
