#include "policies/lifecycle/master_reports.h"

#include <fmt/core.h>

#include <algorithm>

#include "policies/config/keys/master_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/java_text.h"

namespace heddle {
namespace {

constexpr size_t kMostUrlCharacters = size_t{64} << 10;
constexpr size_t kMostHostCharacters = 512;
constexpr size_t kMostBytesInName = 255;

}  // namespace

std::string bounded_diagnostics(std::string_view text, size_t most_characters) {
  const std::string_view kept = last_characters(text, most_characters);
  if (kept.size() == text.size()) return std::string(text);
  return fmt::format("These are the last {} of {} characters ({}):\n...{}", java_length(kept),
                     java_length(text), keys::kDiagnosticsLimitKc, kept);
}

std::string bounded_url(std::string_view url) {
  return java_length(url) > kMostUrlCharacters ? std::string() : std::string(url);
}

std::string bounded_host(std::string_view host) {
  return std::string(first_characters(host, kMostHostCharacters));
}

void check_name_length(std::string_view name, std::string_view what) {
  if (name.size() <= kMostBytesInName) return;
  throw InputError(
      fmt::format("{} has {} bytes, and the limit is {}", what, name.size(), kMostBytesInName));
}

float bounded_progress(float progress) { return progress > 0 ? std::min(progress, 1.0F) : 0; }

}  // namespace heddle
