#include "policies/config/files/settings.h"

#include <fmt/format.h>

#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {

template <class Getter>
auto Settings::checked(std::string_view key, Getter get) -> decltype(get()) {
  const Property* property = properties_.find(key);
  if (property == nullptr) return {};
  read_.insert(property);
  try {
    return get();
  } catch (const InputError& error) {
    findings_.error(error.what());
    return {};
  }
}

std::optional<std::string> Settings::untrimmed(std::string_view key) {
  return checked(key, [&] { return std::optional(properties_.find(key)->value); });
}

std::optional<std::string> Settings::text(std::string_view key) {
  return checked(key, [&] { return properties_.text(key); });
}

std::vector<std::string> Settings::list(std::string_view key) {
  return checked(key, [&] { return properties_.list(key); });
}

std::optional<bool> Settings::flag(std::string_view key) {
  return checked(key, [&] {
    const auto value = properties_.flag(key);
    if (!value && properties_.text(key))
      warn(key, ", which is neither true nor false, and so counts as unset, as in YARN");
    return value;
  });
}

std::optional<int64_t> Settings::integer(std::string_view key, int64_t least, int64_t most) {
  const auto number = checked(key, [&] { return properties_.integer(key); });
  if (!number || (*number >= least && *number <= most)) return number;
  error(key, *number < least ? fmt::format(", and must be at least {}", least)
                             : fmt::format(", and must be at most {}", most));
  return std::nullopt;
}

std::optional<Fraction> Settings::decimal(std::string_view key) {
  return checked(key, [&] { return properties_.decimal(key); });
}

std::optional<Fraction> Settings::decimal(std::string_view key, int64_t least, int64_t most) {
  const auto number = decimal(key);
  if (!number || (*number >= Fraction::whole(least) && *number <= Fraction::whole(most))) {
    return number;
  }
  error(key, fmt::format(", and must be from {} to {}", least, most));
  return std::nullopt;
}

std::optional<Duration> Settings::duration(std::string_view key) {
  const auto span =
      checked(key, [&] { return properties_.duration(key, std::chrono::milliseconds(1)); });
  if (!span || *span >= Duration::zero()) return span;
  error(key, ", and must be at least 0");
  return std::nullopt;
}

std::optional<std::string> Settings::word(std::string_view key,
                                          std::initializer_list<std::string_view> words) {
  const auto value = text(key);
  if (!value) return std::nullopt;
  if (std::ranges::find(words, lower_case(*value)) != words.end()) return lower_case(*value);
  error(key, fmt::format(", and must be one of: {}", fmt::join(words, ", ")));
  return std::nullopt;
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
  read_.insert(properties_.find(key));
  findings_.error(properties_.complaint(key, text));
}

void Settings::warn(std::string_view key, std::string_view text) {
  read_.insert(properties_.find(key));
  findings_.warn({}, properties_.complaint(key, text));
}

std::string simple_class_name(std::string_view name) {
  return lower_case(name.substr(name.rfind('.') + 1));
}

}  // namespace heddle
