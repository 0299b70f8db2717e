#include "policies/config/site/access_lists.h"

#include <fmt/core.h>

#include "policies/model/setting_text.h"

namespace heddle {

namespace {

constexpr std::string_view kAclForm =
    "write the users between commas, then one space, then the groups, all on one line";

}  // namespace

std::optional<std::string> unmatchable_name(std::string_view name) {
  if (has_any_of(name, "*")) {
    return fmt::format(", in which {} matches no one: * counts only as the whole value",
                       in_quotes(name));
  }
  if (has_any_of(name, " \t\r\n;\"'") || name.find("\u00A0") != std::string_view::npos ||
      name.find("${") != std::string_view::npos) {
    return fmt::format(", in which {} is read as one name", in_quotes(name));
  }
  return std::nullopt;
}

std::optional<std::string> access_list_pitfall(std::string_view text) {
  const AccessList list = AccessList::parse(text);
  if (list.everyone) {
    if (trimmed(text).find_first_not_of("* ") == std::string_view::npos) return std::nullopt;
    return ", which lets everyone in: a * on either side of the space does";
  }
  const std::string_view users = text.substr(0, text.find(' '));
  const bool is_wrapped = !users.empty() && trimmed(users).empty();
  const bool is_split = users.ends_with(',') || text.find(" ,") == users.size();
  if (!list.groups.empty() && (is_wrapped || is_split)) {
    return fmt::format(", in which {} follows the first space, and so is a group; {}",
                       in_quotes(list.groups[0]), kAclForm);
  }
  for (const auto* names : {&list.users, &list.groups}) {
    for (const std::string& name : *names) {
      if (const auto fault = unmatchable_name(name)) return fmt::format("{}; {}", *fault, kAclForm);
    }
  }
  return std::nullopt;
}

std::optional<AccessList> read_access_list(Settings& settings, std::string_view key) {
  const Property* property = settings.mark_read(key);
  if (property == nullptr) return std::nullopt;
  if (const auto pitfall = access_list_pitfall(property->value)) settings.warn(key, *pitfall);
  return AccessList::parse(property->value);
}

}  // namespace heddle
