#include "policies/model/setting_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace heddle {
namespace {

// Levenshtein's distance, ignoring case, where a swap of two neighbours is one edit. Anything above
// `most` is reported as most + 1.
size_t edit_distance(std::string_view left, std::string_view right, size_t most) {
  if (std::max(left.size(), right.size()) - std::min(left.size(), right.size()) > most) {
    return most + 1;
  }
  const auto same = [](char one, char other) {
    return absl::ascii_tolower(one) == absl::ascii_tolower(other);
  };
  while (!left.empty() && !right.empty() && same(left[0], right[0])) {
    left.remove_prefix(1);
    right.remove_prefix(1);
  }
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  std::vector<size_t> two_above = row;
  for (size_t line = 1; line <= left.size(); ++line) {
    std::swap(two_above, above);
    std::swap(above, row);
    row[0] = line;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = above[column - 1] + (same(left[line - 1], right[column - 1]) ? 0 : 1);
      row[column] = std::min({replaced, above[column] + 1, row[column - 1] + 1});
      if (line > 1 && column > 1 && same(left[line - 1], right[column - 2]) &&
          same(left[line - 2], right[column - 1])) {
        row[column] = std::min(row[column], two_above[column - 2] + 1);
      }
    }
    if (std::ranges::min(row) > most) return most + 1;
  }
  return row.back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  absl::AsciiStrToLower(&lower);
  return lower;
}

std::vector<std::string> split_list(std::string_view text, char separator) {
  std::vector<std::string> items;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    const std::string_view item = trimmed(text.substr(start, end - start));
    if (!item.empty()) items.emplace_back(item);
    start = end + 1;
  }
  return items;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  text = trimmed(text);
  if (text.find('-', 1) != std::string_view::npos) return std::nullopt;
  if (text.starts_with('+')) text.remove_prefix(1);
  const size_t sign = text.starts_with('-') ? 1 : 0;
  const bool hexadecimal = lower_case(text.substr(sign, 2)) == "0x";
  std::string digits;
  if (hexadecimal) text = digits.append(text.substr(0, sign)).append(text.substr(sign + 2));
  int64_t number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, hexadecimal ? 16 : 10);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

std::optional<Fraction> parse_decimal(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with("+-")) return std::nullopt;
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text.find_last_of("fFdD") + 1 == text.size() && !text.empty()) text.remove_suffix(1);
  // For a long double, libstdc++ 12 reads what might be "nan" as far as a NUL, whatever its end.
  const std::string terminated(text);
  const char* const last = terminated.c_str() + terminated.size();
  long double number = 0;
  const auto [end, error] = std::from_chars(terminated.c_str(), last, number);
  constexpr long double kLargest = 9e9;
  if (error != std::errc{} || end != last || !(std::abs(number) <= kLargest)) {
    return std::nullopt;
  }
  return Fraction{std::llround(number * Fraction::kOne)};
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kLongest = 120;
  size_t length = std::min(text.size(), kLongest);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  // A no-break space comes with text pasted from a web page, and would look like any other.
  const std::string escaped = absl::StrReplaceAll(
      absl::Utf8SafeCEscape(std::string(text.substr(0, length))), {{"\u00A0", "<no-break space>"}});
  return '"' + escaped + (length < text.size() ? "...\"" : "\"");
}

std::optional<std::string> nearest_spelling(std::string_view text,
                                            const std::vector<std::string_view>& candidates,
                                            size_t most_edits) {
  size_t most = std::clamp<size_t>((text.size() + 1) / 3, 1, most_edits);
  std::optional<std::string> nearest;
  for (const std::string_view candidate : candidates) {
    const size_t distance = edit_distance(text, candidate, most);
    if (distance > most) continue;
    nearest = candidate;
    if (distance == 0) break;
    most = distance - 1;
  }
  return nearest;
}

}  // namespace heddle
