#include "policies/model/java_text.h"

#include <algorithm>
#include <bit>

namespace heddle {
namespace {

struct CodePointSize {
  size_t bytes = 1;
  size_t characters = 1;
};

CodePointSize first_code_point(std::string_view text) {
  const auto bytes = static_cast<size_t>(std::countl_one(static_cast<unsigned char>(text[0])));
  const auto continues = [](unsigned char byte) { return (byte & 0xC0) == 0x80; };
  if (bytes < 2 || bytes > 4 || bytes > text.size() ||
      !std::ranges::all_of(text.substr(1, bytes - 1), continues)) {
    return {};
  }
  return {bytes, bytes == 4 ? size_t{2} : size_t{1}};
}

}  // namespace

size_t java_length(std::string_view text) {
  size_t characters = 0;
  while (!text.empty()) {
    const CodePointSize next = first_code_point(text);
    characters += next.characters;
    text.remove_prefix(next.bytes);
  }
  return characters;
}

std::string_view first_characters(std::string_view text, size_t most) {
  if (text.size() <= most) return text;
  size_t end = 0;
  while (end < text.size()) {
    const CodePointSize next = first_code_point(text.substr(end));
    if (next.characters > most) break;
    most -= next.characters;
    end += next.bytes;
  }
  return text.substr(0, end);
}

std::string_view last_characters(std::string_view text, size_t most) {
  if (text.size() <= most) return text;
  for (size_t left = java_length(text); left > most;) {
    const CodePointSize next = first_code_point(text);
    left -= next.characters;
    text.remove_prefix(next.bytes);
  }
  return text;
}

}  // namespace heddle
