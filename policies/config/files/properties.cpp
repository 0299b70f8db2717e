#include "policies/config/files/properties.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "policies/config/keys/daemon_keys.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

std::string bound_text(double bound, bool is_time) {
  if (is_time && bound == keys::kHourMs) return "an hour";
  return is_time && bound == keys::kDayMs ? "a day" : fmt::format("{}", bound);
}

// Completes "KEY is VALUE" for a value that the range does not contain.
std::string range_requirement(const keys::Range& range, bool is_time) {
  const std::string most = bound_text(range.most, is_time);
  const bool has_most = range.most < keys::kUnbounded;
  if (range.above > -keys::kUnbounded)
    return fmt::format(", and must be above {}{}", range.above,
                       has_most ? " and at most " + most : "");
  if (!has_most) return fmt::format(", and must be at least {}", range.least);
  return fmt::format(", and must be from {}{} to {}", range.least, is_time ? " ms" : "", most);
}

// A bare number counts in `unit`; Hadoop's suffixes override that.
std::optional<Duration> parse_time_setting(std::string number, Duration unit) {
  using namespace std::chrono_literals;
  // Times are added to clocks, so "for ever" written as a huge number must not overflow.
  constexpr Duration kCentury = 24h * 365 * 100;
  constexpr std::array<std::pair<std::string_view, Duration>, 6> kSuffixes{
      {{"us", 1us}, {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}}};
  for (const auto& [suffix, length] : kSuffixes) {
    if (!number.ends_with(suffix)) continue;
    number.resize(number.size() - suffix.size());
    unit = length;
    break;
  }
  const auto count = parse_integer(number);
  if (!count) return std::nullopt;
  return unit * std::clamp<int64_t>(*count, -(kCentury / unit), kCentury / unit);
}

}  // namespace

void Properties::set(std::string_view key, std::string_view value) {
  entries_.insert_or_assign(std::string(key), Property{std::string(value)});
}

const Property* Properties::find(std::string_view key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() || found->second.value.empty() ? nullptr : &found->second;
}

Finding Properties::finding(std::string_view key, std::string_view text) const {
  const Property* property = find(key);
  if (property == nullptr) return {{}, fmt::format("{} is unset{}", key, text), std::string(key)};
  const std::string_view value = trimmed(property->value);
  return {property->place,
          fmt::format("{} is {}{}", key, in_quotes(value.empty() ? " " : value), text),
          std::string(key)};
}

std::optional<std::string> Properties::text(std::string_view key) const {
  const Property* property = find(key);
  if (property == nullptr || trimmed(property->value).empty()) return std::nullopt;
  return std::string(trimmed(property->value));
}

// As in YARN, a flag of Hadoop's that is neither true nor false counts as unset.
std::optional<bool> Properties::read(const keys::FlagKey& /*key*/, std::string_view name) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  const std::string word = lower_case(*value);
  if (word == "true" || word == "false") return word == "true";
  if (!name.starts_with(keys::kHeddlePrefix)) return std::nullopt;
  throw error(name, ", which is neither true nor false");
}

std::optional<int64_t> Properties::read(const keys::IntegerKey& key, std::string_view name) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  const auto number = parse_integer(*value);
  if (!number) throw error(name, ", which is not a whole number");
  const auto real = static_cast<double>(*number);
  if (key.range.contains(real)) return number;
  throw error(name, real < key.range.least
                        ? fmt::format(", and must be at least {}", key.range.least)
                        : fmt::format(", and must be at most {}", key.range.most));
}

std::optional<Fraction> Properties::read(const keys::DecimalKey& key, std::string_view name) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  const auto number = parse_decimal(*value);
  if (!number) throw error(name, ", which is not a number such as 0.5 or 20");
  if (key.range.contains(number->to_double())) return number;
  throw error(name, range_requirement(key.range, false));
}

std::optional<Duration> Properties::read(const keys::DurationKey& key,
                                         std::string_view name) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  const auto span = parse_time_setting(lower_case(*value), key.unit);
  if (!span)
    throw error(name, ", which is not a time: a whole number, then ms, s, m, h or d if wanted");
  if (key.range.contains(std::chrono::duration<double, Duration::period>(*span) / key.unit))
    return span;
  throw error(name, range_requirement(key.range, true));
}

std::optional<std::string> Properties::read(const keys::TextKey& key, std::string_view name) const {
  auto value = text(name);
  if (!value || key.words.empty()) return value;
  const std::vector<std::string> words = split_list(key.words, ' ');
  if (std::ranges::count(words, lower_case(*value)) > 0) return lower_case(*value);
  throw error(name, fmt::format(", and must be one of: {}", fmt::join(words, ", ")));
}

std::optional<std::vector<std::string>> Properties::read(const keys::ListKey& key,
                                                         std::string_view name) const {
  using keys::EmptyList;
  std::vector<std::string> entries = list(name);
  const bool is_set = !entries.empty() || (key.empty_list == EmptyList::comma && text(name)) ||
                      (key.empty_list == EmptyList::space && find(name) != nullptr) ||
                      (key.empty_list == EmptyList::empty_value && entries_.contains(name));
  return is_set ? std::optional(std::move(entries)) : std::nullopt;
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

std::vector<std::string> Properties::names_in(std::string_view pattern) const {
  const size_t star = pattern.find('*');
  const std::string_view ending = pattern.substr(star + 1);
  std::vector<std::string> names;
  for (const auto& [rest, value] : with_prefix(pattern.substr(0, star))) {
    if (rest.ends_with(ending)) names.push_back(rest.substr(0, rest.size() - ending.size()));
  }
  return names;
}

}  // namespace heddle
