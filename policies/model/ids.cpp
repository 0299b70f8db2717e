#include "policies/model/ids.h"

#include <fmt/core.h>

#include <charconv>

namespace heddle {

std::string to_string(ApplicationId id) {
  return fmt::format("application_{}_{:04}", id.cluster_timestamp, id.sequence);
}

std::optional<ApplicationId> parse_application_id(std::string_view text) {
  constexpr std::string_view kPrefix = "application_";
  if (!text.starts_with(kPrefix)) return std::nullopt;
  const char* const end = text.data() + text.size();
  ApplicationId id;
  const auto timestamp = std::from_chars(text.data() + kPrefix.size(), end, id.cluster_timestamp);
  if (timestamp.ec != std::errc{} || timestamp.ptr == end || *timestamp.ptr != '_') {
    return std::nullopt;
  }
  const auto sequence = std::from_chars(timestamp.ptr + 1, end, id.sequence);
  if (sequence.ec != std::errc{} || sequence.ptr != end) return std::nullopt;
  return id;
}

std::string container_name(ApplicationId application, ContainerId id, uint32_t attempt) {
  return fmt::format("container_e{:02}_{}_{:04}_{:02}_{:06}", id.epoch(),
                     application.cluster_timestamp, application.sequence, attempt, id.sequence());
}

std::string attempt_name(ApplicationId application, uint32_t attempt) {
  return fmt::format("appattempt_{}_{:04}_{:06}", application.cluster_timestamp,
                     application.sequence, attempt);
}

}  // namespace heddle
