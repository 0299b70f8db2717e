#include "policies/config/fair/fair_resources.h"

#include <fmt/core.h>

#include "policies/config/keys/resource_keys.h"
#include "policies/model/input_error.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

[[noreturn]] void refuse_fair_spelling() {
  throw InputError(
      "write \"5120 mb, 2 vcores\", \"memory-mb=5120, vcores=2\", \"50% memory, 25% "
      "cpu\" or \"50%\"");
}

Portion parse_fair_portion(std::string_view text) {
  text = trimmed(text);
  const bool percent = text.ends_with('%');
  if (percent) text = trimmed(text.substr(0, text.size() - 1));
  if (text.starts_with('-')) throw InputError("an amount cannot be below 0");
  if (text.empty() || text.find_first_not_of("0123456789.") != std::string_view::npos ||
      std::ranges::count(text, '.') > 1) {
    refuse_fair_spelling();
  }
  if (percent) {
    const Fraction share = parse_decimal(text).value_or(Fraction::whole(100));
    return {.unit = Portion::Unit::of_cluster, .share = {share.billionths / 100}};
  }
  // A number too large to parse means no limit, to whoever wrote it.
  const auto amount = parse_integer("0" + std::string(text.substr(0, text.find('.'))));
  return {.amount = std::min(amount.value_or(kMaxAmount), kMaxAmount)};
}

// "5120 mb, 2 vcores" or "50% memory, 25% cpu", in either order. The comma may be missing.
PortionVector parse_worded_resources(std::string text) {
  const bool percent = text.find('%') != std::string::npos;
  std::ranges::replace(text, ',', ' ');
  const std::array<std::string_view, 2> words{percent ? "memory" : "mb",
                                              percent ? "cpu" : "vcores"};
  const std::array<size_t, 2> starts{text.find(words[kMemory]), text.find(words[kVcores])};
  if (starts[kMemory] == std::string::npos || starts[kVcores] == std::string::npos)
    refuse_fair_spelling();
  const size_t first = starts[kMemory] < starts[kVcores] ? kMemory : kVcores;
  PortionVector portions;
  size_t position = 0;
  for (const size_t type : {first, kMemory + kVcores - first}) {
    portions[type] = parse_fair_portion(text.substr(position, starts[type] - position));
    position = starts[type] + words[type].size();
  }
  if (!trimmed(text.substr(position)).empty() || portions[kMemory].unit != portions[kVcores].unit) {
    refuse_fair_spelling();
  }
  return portions;
}

}  // namespace

PortionVector parse_fair_resources(std::string_view text, const ResourceTypes& types,
                                   const Portion& unnamed) {
  text = trimmed(text);
  PortionVector portions;
  if (text.find('=') == std::string_view::npos) {
    if (!text.ends_with('%')) return parse_worded_resources(lower_case(text));
    portions.fill(parse_fair_portion(text));
    return portions;
  }
  portions.fill(unnamed);
  std::optional<Portion::Unit> unit;
  for (const std::string& entry : split_list(text)) {
    const std::vector<std::string> sides = split_list(entry, '=');
    if (sides.size() != 2) refuse_fair_spelling();
    const auto type = types.find(canonical_type_name(sides[0]));
    if (!type) {
      throw InputError(
          fmt::format("{} does not declare {}", keys::kResourceTypes, in_quotes(sides[0])));
    }
    portions[*type] = parse_fair_portion(sides[1]);
    if (unit && unit != portions[*type].unit)
      throw InputError("percentages and amounts cannot be mixed");
    unit = portions[*type].unit;
  }
  return portions;
}

}  // namespace heddle
