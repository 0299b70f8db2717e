#include "policies/config/files/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace heddle {
namespace {

std::string on_one_line(const Finding& finding) {
  std::string sentence = finding.sentence();
  std::ranges::replace_if(
      sentence, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
  return sentence;
}

}  // namespace

std::string Place::prefixed(std::string_view text) const {
  if (!file) return std::string(text);
  if (line == 0) return fmt::format("{}: {}", *file, text);
  return fmt::format("{}:{}: {}", *file, line, text);
}

std::vector<std::string> Findings::sentences(std::vector<Finding> list, const Filter& keep) {
  const auto position = [](const Finding& finding) {
    const Place& place = finding.place;
    return std::pair<std::string_view, int64_t>(place.file ? *place.file : finding.text,
                                                place.line);
  };
  std::ranges::stable_sort(std::span(list).first(std::min(list.size(), kMostOfAKind)), {},
                           position);
  std::vector<std::string> sentences;
  for (const Finding& finding : list) {
    if (!keep || keep(finding)) sentences.push_back(on_one_line(finding));
  }
  return sentences;
}

void Findings::add(std::vector<Finding>& list, Finding finding) {
  if (list.size() > kMostOfAKind || !seen_.insert(on_one_line(finding)).second) return;
  if (list.size() == kMostOfAKind) {
    finding = {.text = fmt::format("only the first {} are listed; fix those to see the rest",
                                   kMostOfAKind)};
  }
  list.push_back(std::move(finding));
}

}  // namespace heddle
