#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "policies/model/input_error.h"

namespace heddle::fuzz {

// Each target defines this. An exception that leaves it is a finding too.
void try_input(std::string_view bytes);

inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "This does not hold: %s\n", property);
  std::abort();
}

// A message may quote its input, but a terminal must not obey it.
inline bool is_plain_text(std::string_view message) {
  return !message.empty() &&
         std::ranges::none_of(message, [](unsigned char byte) { return byte < ' '; });
}

// None if `parse` refuses its input in the one way that it may.
template <class Parse>
auto unless_refused(const Parse& parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const InputError& error) {
    if (!is_plain_text(error.what())) std::fprintf(stderr, "The refusal: %s\n", error.what());
    require(is_plain_text(error.what()), "a refusal is one line of plain text");
    return std::nullopt;
  }
}

}  // namespace heddle::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): a target is one source file.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  heddle::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
