#include "actors/agent/localization/entry_pattern.h"

#include <fmt/core.h>

#include <regex>

#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr size_t kLongestEntryPattern = 1024;

}  // namespace

EntryFilter entries_matching(const std::string& pattern) {
  if (pattern.empty()) return {};
  if (pattern.size() > kLongestEntryPattern) {
    throw std::runtime_error(fmt::format("its pattern exceeds {} bytes", kLongestEntryPattern));
  }
  // std::regex expands a counted repeat and recurses as deep to match it, which can overflow the
  // stack.
  if (pattern.find('{') != std::string::npos) {
    throw std::runtime_error(
        fmt::format("its pattern {} has a {{, which is not supported", in_quotes(pattern)));
  }
  try {
    // The usual matcher backtracks, so a pattern could make it run for ever or overflow the stack.
    const std::regex compiled(pattern, std::regex::ECMAScript | std::regex_constants::__polynomial);
    return [compiled](const std::string& path) { return std::regex_match(path, compiled); };
  } catch (const std::regex_error& error) {
    throw std::runtime_error(
        fmt::format("its pattern {} cannot be read ({})", in_quotes(pattern), error.what()));
  }
}

}  // namespace heddle
