#include "policies/config/files/nearest_name.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr size_t kLongestTypedName = 256;

using Words = std::vector<std::string>;

// Split at punctuation, and where a capital follows a small letter.
Words words_of(std::string_view name) {
  Words words(1);
  char last = '.';
  for (const char letter : name) {
    const bool is_word = absl::ascii_isalnum(letter);
    const bool starts_word = absl::ascii_isupper(letter) && absl::ascii_islower(last);
    if ((!is_word || starts_word) && !words.back().empty()) words.emplace_back();
    if (is_word) words.back() += absl::ascii_tolower(letter);
    last = letter;
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

// As "apps" does "applications".
bool abbreviates(std::string_view part, std::string_view whole) {
  if (part.size() > 3 && part.ends_with('s')) part.remove_suffix(1);
  return part.size() >= 3 && whole.starts_with(part);
}

bool words_resemble(const std::string& one, const std::string& other) {
  return abbreviates(one, other) || abbreviates(other, one) ||
         (one.size() >= 4 && nearest_spelling(one, {other}, 1));
}

// Removes the words that have a partner from both lists, and returns how many pairs there were.
template <class Alike>
size_t pair_off(Words& typed, Words& real, Alike alike) {
  return std::erase_if(typed, [&](const std::string& word) {
    const auto partner =
        std::ranges::find_if(real, [&](const std::string& other) { return alike(word, other); });
    if (partner == real.end()) return false;
    real.erase(partner);
    return true;
  });
}

struct WordDistance {
  size_t unpaired = 0;
  size_t inexact = 0;

  auto operator<=>(const WordDistance&) const = default;
};

// Absent if the two are too unlike for one to be meant as the other.
std::optional<WordDistance> word_distance(const Words& typed, Words real) {
  Words added = typed;
  const size_t exact = pair_off(added, real, std::equal_to<>());
  if (added.size() > 3 || real.size() > 4) return std::nullopt;
  const size_t inexact = pair_off(added, real, words_resemble);
  const size_t unpaired = added.size() + real.size();
  // Another word in a word's place makes another setting, unless it only says whose key this is.
  const bool replaces = !added.empty() && !real.empty();
  if (replaces && std::ranges::find(typed, added[0]) - typed.begin() > 1) return std::nullopt;
  if (added.size() > 1 || unpaired > 2 || exact + inexact < 2 * unpaired) return std::nullopt;
  return WordDistance{unpaired, inexact};
}

std::optional<std::string> with_star_filled(std::string_view pattern, std::string_view typed) {
  const std::string_view before = pattern.substr(0, pattern.find('*'));
  const std::string_view after = pattern.substr(before.size() + 1);
  if (!before.ends_with('.') || !(after.empty() || after.starts_with('.'))) return std::nullopt;
  for (auto dots = std::ranges::count(before, '.'); dots > 0; --dots) {
    if (typed.find('.') == std::string_view::npos) return std::nullopt;
    typed.remove_prefix(typed.find('.') + 1);
  }
  for (auto dots = std::ranges::count(after, '.'); dots > 0; --dots) {
    if (typed.find('.') == std::string_view::npos) return std::nullopt;
    typed = typed.substr(0, typed.rfind('.'));
  }
  return std::string(before).append(typed).append(after);
}

}  // namespace

std::optional<std::string> nearest_name(std::string_view typed,
                                        const std::vector<std::string_view>& candidates,
                                        size_t most_edits) {
  if (typed.size() > kLongestTypedName) return std::nullopt;
  std::vector<std::string_view> names;
  std::vector<std::string> filled;
  for (const std::string_view candidate : candidates) {
    if (candidate.find('*') == std::string_view::npos) {
      names.push_back(candidate);
    } else if (auto name = with_star_filled(candidate, typed); name && *name != typed) {
      filled.push_back(std::move(*name));
    }
  }
  const size_t whole_names = names.size();
  names.insert(names.end(), filled.begin(), filled.end());
  if (auto nearest = nearest_spelling(typed, names, 1)) return nearest;

  const Words words = words_of(typed);
  std::optional<std::string> by_words;
  WordDistance least;
  for (size_t position = 0; position < names.size(); ++position) {
    const auto distance = word_distance(words, words_of(names[position]));
    // The words that fill a star pair with themselves, and are no evidence.
    if (!distance || (position >= whole_names && distance->unpaired > 0)) continue;
    if (by_words && *distance >= least) continue;
    by_words = names[position];
    least = *distance;
  }
  if (by_words && least.unpaired == 0) return by_words;
  const auto by_letters = nearest_spelling(typed, names, most_edits);
  return by_letters ? by_letters : by_words;
}

}  // namespace heddle
