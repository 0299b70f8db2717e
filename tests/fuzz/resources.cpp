// Resource lists, amounts with units, the numbers under them, and application ids.

#include <fmt/core.h>

#include "policies/model/ids.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"
#include "tests/fuzz/property.h"

namespace heddle::fuzz {
namespace {

void try_list(std::string_view text) {
  const auto list = unless_refused([&] { return parse_resource_list(text); });
  if (!list) return;
  require(!list->empty(), "a list is not empty");
  std::string written;
  for (const auto& [type, amount] : *list) {
    require(amount >= 0 && amount <= kMaxAmount, "an amount is in range");
    written += fmt::format("{}={},", type, amount);
  }
  require(parse_resource_list(written) == *list, "a list that is written out reads the same");
  require(is_plain_text(describe(*list)), "a list's description is plain text");

  ResourceTypes types;
  unless_refused([&] { return types.dense(*list); });
  const auto dense = unless_refused([&] {
    for (const NamedAmount& named : *list) types.declare(named.type);
    return types.dense(*list);
  });
  if (!dense) return;
  for (const auto& [type, amount] : *list) {
    require(amount_of(types.named(*dense), type) == amount, "the dense form keeps every amount");
  }
}

void try_amount(std::string_view text) {
  const auto in = [&](std::string_view unit) {
    return unless_refused([&] { return parse_amount(text, unit); });
  };
  for (const std::string_view unit : {"", "p", "m", "Mi", "P"}) {
    const auto amount = in(unit);
    if (!amount) continue;
    require(*amount >= 0 && *amount <= kMaxAmount, "an amount is in range");
    require(parse_amount(fmt::format("{}{}", *amount, unit), unit) == *amount,
            "an amount that is written out reads the same");
  }
  const bool has_unit = trimmed(text).find_first_not_of("0123456789.") != std::string_view::npos;
  if (const auto small = in("Mi"); small && has_unit) {
    require(in("Gi") == *small / 1024, "a larger unit rounds down");
  }
}

void try_numbers(std::string_view text) {
  if (const auto whole = parse_integer(text)) {
    require(parse_integer(std::to_string(*whole)) == whole, "an integer reads back");
    require(std::ranges::count_if(text, [](char sign) { return sign == '+' || sign == '-'; }) <= 1,
            "an integer has one sign at most");
    require(*whole >= 0 || trimmed(text).starts_with('-'),
            "a negative integer begins with a minus");
  }
  if (const auto decimal = parse_decimal(text)) {
    require(parse_decimal(fmt::format("{}e-9", decimal->billionths)) == decimal,
            "a decimal reads back");
    require(decimal->billionths >= 0 || trimmed(text).starts_with('-'),
            "a negative decimal begins with a minus");
  }
  if (const auto id = parse_application_id(text)) {
    require(parse_application_id(to_string(*id)) == id, "an application's id reads back");
  }
}

}  // namespace

void try_input(std::string_view bytes) {
  try_list(bytes);
  try_amount(bytes);
  try_numbers(bytes);
}

}  // namespace heddle::fuzz
