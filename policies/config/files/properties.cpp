#include "policies/config/files/properties.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {

void Properties::set(std::string_view key, std::string_view value) {
  entries_.insert_or_assign(std::string(key), Property{std::string(value)});
}

const Property* Properties::find(std::string_view key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() || found->second.value.empty() ? nullptr : &found->second;
}

std::string Properties::complaint(std::string_view key, std::string_view text) const {
  const Property* property = find(key);
  if (property == nullptr) return fmt::format("{} is unset{}", key, text);
  const std::string_view value = trimmed(property->value);
  return property->place.prefixed(
      fmt::format("{} is {}{}", key, in_quotes(value.empty() ? " " : value), text));
}

std::optional<std::string> Properties::text(std::string_view key) const {
  const Property* property = find(key);
  if (property == nullptr || trimmed(property->value).empty()) return std::nullopt;
  return std::string(trimmed(property->value));
}

std::optional<int64_t> Properties::integer(std::string_view key) const {
  const auto value = text(key);
  if (!value) return std::nullopt;
  if (const auto number = parse_integer(*value)) return number;
  throw InputError(complaint(key, ", which is not a whole number"));
}

std::optional<Fraction> Properties::decimal(std::string_view key) const {
  const auto value = text(key);
  if (!value) return std::nullopt;
  if (const auto number = parse_decimal(*value)) return number;
  throw InputError(complaint(key, ", which is not a number such as 0.5 or 20"));
}

std::optional<bool> Properties::flag(std::string_view key) const {
  const auto value = text(key);
  if (!value) return std::nullopt;
  const std::string word = lower_case(*value);
  if (word == "true" || word == "false") return word == "true";
  if (!key.starts_with("heddle.")) return std::nullopt;
  throw InputError(complaint(key, ", which is neither true nor false"));
}

std::optional<Duration> Properties::duration(std::string_view key, Duration unit) const {
  using namespace std::chrono_literals;
  // Times are added to clocks, so "for ever" written as a huge number must not overflow.
  constexpr Duration kCentury = 24h * 365 * 100;
  constexpr std::array<std::pair<std::string_view, Duration>, 6> kSuffixes{
      {{"us", 1us}, {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}}};
  const auto value = text(key);
  if (!value) return std::nullopt;
  std::string number = lower_case(*value);
  for (const auto& [suffix, length] : kSuffixes) {
    if (!number.ends_with(suffix)) continue;
    number.resize(number.size() - suffix.size());
    unit = length;
    break;
  }
  if (const auto count = parse_integer(number)) {
    return unit * std::clamp<int64_t>(*count, -(kCentury / unit), kCentury / unit);
  }
  throw InputError(complaint(key,
                             ", which is not a time: a whole number, then ms, s, m, h or d if "
                             "wanted"));
}

std::vector<std::string> Properties::list(std::string_view key) const {
  return split_list(text(key).value_or(""));
}

std::map<std::string, std::string> Properties::with_prefix(std::string_view prefix) const {
  std::map<std::string, std::string> found;
  for (auto entry = entries_.lower_bound(prefix);
       entry != entries_.end() && entry->first.starts_with(prefix); ++entry) {
    const std::string_view value = trimmed(entry->second.value);
    if (!value.empty()) found.emplace(entry->first.substr(prefix.size()), value);
  }
  return found;
}

}  // namespace heddle
