#include "policies/node/stock_version.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "policies/config/keys/node_keys.h"

namespace heddle {
namespace {

// A sort key: the leading numbers, then whether it is a release, so 3.4.2-SNAPSHOT precedes 3.4.2.
std::array<uint64_t, 8> version_rank(std::string_view version) {
  std::array<uint64_t, 8> rank{};
  const char* const end = version.data() + version.size();
  const char* rest = version.data();
  for (size_t part = 0; part + 1 < rank.size(); ++part) {
    rest = std::from_chars(rest, end, rank[part]).ptr;
    if (rest == end || *rest != '.') break;
    ++rest;
  }
  const std::string_view suffix(rest, end);
  rank.back() = !suffix.starts_with("-SNAPSHOT") && !suffix.starts_with("-alpha") &&
                        !suffix.starts_with("-beta")
                    ? 1
                    : 0;
  return rank;
}

}  // namespace

std::optional<std::string> version_refusal(std::string_view version, std::string_view minimum,
                                           std::string_view own_version) {
  if (minimum == "NONE") return std::nullopt;
  if (minimum == "EqualToRM") minimum = own_version;
  if (version_rank(version) >= version_rank(minimum)) return std::nullopt;
  return fmt::format("Its version, {}, is below the {} that {} asks for.", version, minimum,
                     keys::kMinimumNodeVersion);
}

}  // namespace heddle
