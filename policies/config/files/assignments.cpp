#include "policies/config/files/assignments.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "policies/model/setting_text.h"

namespace heddle {

Assignments parse_assignments(std::string_view text) {
  Assignments parsed;
  while (!text.empty()) {
    size_t end = text.find_first_of(",'\"");
    while (end != std::string_view::npos && text[end] != ',') {
      const size_t closing = text.find(text[end], end + 1);
      end = text.find_first_of(",'\"", (closing == std::string_view::npos ? end : closing) + 1);
    }
    const std::string_view item = trimmed(text.substr(0, end));
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
    const std::string_view name = item.substr(0, item.find('='));
    if (!name.empty() && name != item && !absl::ascii_isdigit(name[0]) &&
        std::ranges::all_of(name,
                            [](char each) { return absl::ascii_isalnum(each) || each == '_'; })) {
      parsed.assignments.emplace_back(name, item.substr(name.size() + 1));
    } else if (!item.empty()) {
      parsed.skipped.emplace_back(item);
    }
  }
  return parsed;
}

}  // namespace heddle
