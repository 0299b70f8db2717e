#include "policies/config/files/settings.h"

#include "policies/model/setting_text.h"

namespace heddle {

const Property* Settings::mark_read(std::string_view key) {
  const Property* property = properties_.find(key);
  if (property != nullptr) read_.insert(property);
  return property;
}

void Settings::warn_if_set(std::string_view flag) {
  if (properties_.text(flag))
    warn(flag, ", which is neither true nor false, and so counts as unset, as in YARN");
}

std::vector<std::string> Settings::branches(const std::string& prefix) const {
  const Properties::Entries& entries = properties_.entries();
  std::vector<std::string> names;
  for (auto entry = entries.lower_bound(prefix);
       entry != entries.end() && entry->first.starts_with(prefix);) {
    const size_t dot = entry->first.find('.', prefix.size());
    if (dot == std::string::npos) {
      ++entry;
      continue;
    }
    names.push_back(entry->first.substr(prefix.size(), dot - prefix.size()));
    entry = entries.lower_bound(prefix + names.back() + static_cast<char>('.' + 1));
  }
  return names;
}

void Settings::error(std::string_view key, std::string_view text) {
  mark_read(key);
  findings_.error(properties_.finding(key, text));
}

void Settings::warn(std::string_view key, std::string_view text) {
  mark_read(key);
  findings_.warn(properties_.finding(key, text));
}

std::string simple_class_name(std::string_view name) {
  return lower_case(name.substr(name.rfind('.') + 1));
}

}  // namespace heddle
