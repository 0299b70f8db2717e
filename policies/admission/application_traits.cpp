#include "policies/admission/application_traits.h"

#include <algorithm>
#include <cctype>

#include "policies/model/setting_text.h"

namespace heddle {
namespace {

bool has_in_any_case(std::span<const std::string> words, std::string_view word) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::any_of(words, [&](const std::string& each) {
    return std::ranges::equal(each, word, {}, lower, lower);
  });
}

}  // namespace

bool ApplicationTraits::survives_eviction(std::span<const std::string> surviving_types) const {
  if (has_in_any_case(tags, "heddle.opportunistic=false")) return false;
  return has_in_any_case(tags, "heddle.opportunistic=true") ||
         has_in_any_case(surviving_types, type);
}

bool ApplicationTraits::wants_stock_nodes(std::span<const std::string> stock_types) const {
  return has_in_any_case(tags, "heddle-stock-nodes") || has_in_any_case(stock_types, type);
}

std::vector<std::string> ApplicationTraits::services_of_tasks() const {
  constexpr std::string_view kTag = "heddle.service=";
  std::vector<std::string> services;
  if (lower_case(type) == "mapreduce") services.emplace_back("mapreduce_shuffle");
  for (const std::string& tag : tags) {
    if (tag.starts_with(kTag)) services.push_back(tag.substr(kTag.size()));
  }
  return services;
}

}  // namespace heddle
