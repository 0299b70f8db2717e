#include "policies/lifecycle/blacklist.h"

#include <fmt/core.h>

namespace heddle {

void Blacklist::check_addition(std::string_view name) {
  if (name == "*") throw InvalidBlacklist("\"*\" cannot be blacklisted; name hosts or racks");
}

void Blacklist::require_room_for(size_t additions) const {
  if (names_.size() + additions > kMostNames) {
    throw InputError(fmt::format("a blacklist may have {} names", kMostNames));
  }
}

std::vector<std::string> Blacklist::take_names() {
  changed_ = false;
  return {names_.begin(), names_.end()};
}

}  // namespace heddle
