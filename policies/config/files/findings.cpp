#include "policies/config/files/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <span>

namespace heddle {

std::string Place::prefixed(std::string_view text) const {
  if (!file) return std::string(text);
  if (line == 0) return fmt::format("{}: {}", *file, text);
  return fmt::format("{}:{}: {}", *file, line, text);
}

std::vector<std::string> Findings::in_order(std::vector<std::string> list) {
  const auto place = [](std::string_view sentence) {
    const size_t colon = std::min(sentence.find(':'), sentence.size() - 1);
    int64_t line = 0;
    std::from_chars(sentence.data() + colon + 1, sentence.data() + sentence.size(), line);
    return std::pair(sentence.substr(0, colon), line);
  };
  std::ranges::stable_sort(std::span(list).first(std::min(list.size(), kMostOfAKind)), {}, place);
  return list;
}

void Findings::add(std::vector<std::string>& list, std::string sentence) {
  if (list.size() > kMostOfAKind) return;
  std::ranges::replace_if(
      sentence, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
  if (!seen_.insert(sentence).second) return;
  if (list.size() == kMostOfAKind) {
    sentence = fmt::format("only the first {} are listed; fix those to see the rest", kMostOfAKind);
  }
  list.push_back(std::move(sentence));
}

}  // namespace heddle
