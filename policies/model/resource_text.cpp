#include "policies/model/resource_text.h"

#include <fmt/core.h>

#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

struct NumberAndUnit {
  std::string_view number;
  std::string_view unit;
};

NumberAndUnit split_off_unit(std::string_view text) {
  text = trimmed(text);
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  return {text.substr(0, end), trimmed(text.substr(end))};
}

// How many of the base unit one of Hadoop's units is, as a ratio.
struct UnitSize {
  __int128_t numerator = 1;
  __int128_t denominator = 1;
};

std::optional<UnitSize> size_of_unit(std::string_view unit) {
  constexpr std::array<std::string_view, 10> kDecimal{"p", "n", "u", "m", "",
                                                      "k", "M", "G", "T", "P"};
  constexpr std::array<std::string_view, 5> kBinary{"Ki", "Mi", "Gi", "Ti", "Pi"};
  UnitSize size{1, 1'000'000'000'000};
  for (const std::string_view name : kDecimal) {
    if (name == unit) return size;
    if (size.denominator > 1) {
      size.denominator /= 1000;
    } else {
      size.numerator *= 1000;
    }
  }
  size = {};
  for (const std::string_view name : kBinary) {
    size.numerator *= 1024;
    if (lower_case(name) == lower_case(unit)) return size;
  }
  return std::nullopt;
}

// On a command line, "4g", "4G", "4GB" and "4GiB" all mean 4096 MiB, as they do to Java and Spark.
std::optional<int64_t> parse_typed_memory(std::string_view text) {
  const auto [number, typed_unit] = split_off_unit(text);
  if (typed_unit.empty()) return parse_integer(number);
  const std::string unit = lower_case(typed_unit);
  const size_t power = std::string_view("mgtp").find(unit[0]);
  const std::string_view rest = std::string_view(unit).substr(1);
  const auto count = parse_decimal(number);
  if (!count || power == std::string_view::npos) return std::nullopt;
  if (!rest.empty() && rest != "b" && rest != "i" && rest != "ib") return std::nullopt;
  return count->of(int64_t{1} << (10 * power));
}

}  // namespace

std::string canonical_type_name(std::string_view name) {
  const std::string lower = lower_case(trimmed(name));
  if (lower == "memory" || lower == kMemoryName) return std::string(kMemoryName);
  return lower == kVcoresName || lower == kGpuName ? lower : std::string(trimmed(name));
}

bool is_type_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_' ||
           letter == '/';
  });
}

bool is_resource_unit(std::string_view unit) { return size_of_unit(unit).has_value(); }

int64_t parse_amount(std::string_view text, std::string_view type_unit) {
  const auto [number, unit] = split_off_unit(text);
  const auto whole = parse_integer(number);
  const auto decimal = parse_decimal(number);
  if (!whole && !decimal) {
    throw InputError(fmt::format("{} is not an amount of 0 or more", in_quotes(text)));
  }
  const auto from = size_of_unit(unit.empty() ? type_unit : unit);
  const auto to = size_of_unit(type_unit);
  if (!from || !to) {
    const std::string prefix(1, static_cast<char>(std::toupper(unit.empty() ? 'G' : unit[0])));
    if (!size_of_unit(prefix + "i")) {
      throw InputError(
          fmt::format("{} has an unknown unit; the units are p, n, u, m, k, M, G, T, "
                      "P, Ki, Mi, Gi, Ti and Pi",
                      in_quotes(text)));
    }
    throw InputError(fmt::format(
        "{0} has an unknown unit; write {1}{2}i for powers of 1024, or {1}{3} for powers of 1000",
        in_quotes(text), number, prefix, prefix == "K" ? "k" : prefix));
  }
  __int128_t amount = whole ? *whole : decimal->billionths;
  const bool overflowed =
      __builtin_mul_overflow(amount, from->numerator * to->denominator, &amount);
  amount /= from->denominator * to->numerator * (whole ? 1 : Fraction::kOne);
  if (overflowed || amount > kMaxAmount) {
    throw InputError(
        fmt::format("{} is above the largest amount, {}", in_quotes(text), kMaxAmount));
  }
  return static_cast<int64_t>(amount);
}

NamedResources parse_resource_list(std::string_view text) {
  constexpr std::string_view kExample = "as in memory-mb=8192,vcores=8 or memory=4g";
  NamedResources resources;
  for (const std::string& entry : split_list(text)) {
    const size_t equals = entry.find('=');
    const std::string type = canonical_type_name(std::string_view(entry).substr(0, equals));
    if (equals == std::string::npos || type.empty()) {
      throw InputError(fmt::format("{} is not TYPE=AMOUNT, {}", in_quotes(entry), kExample));
    }
    if (!is_type_name(type)) {
      throw InputError(
          fmt::format("{} is not a resource type, whose name has only letters, digits and . - _ /",
                      in_quotes(type)));
    }
    const std::string_view value = std::string_view(entry).substr(equals + 1);
    const auto amount = type == kMemoryName ? parse_typed_memory(value) : parse_integer(value);
    if (!amount || *amount < 0 || *amount > kMaxAmount) {
      throw InputError(fmt::format("the amount in {} must be a whole number from 0 to {}, {}",
                                   in_quotes(entry), kMaxAmount, kExample));
    }
    if (std::ranges::find(resources, type, &NamedAmount::type) != resources.end()) {
      throw InputError(fmt::format("{} is given twice in the list of resources", in_quotes(type)));
    }
    resources.push_back({type, *amount});
  }
  if (resources.empty()) {
    throw InputError(fmt::format("the list of resources is empty; write it {}", kExample));
  }
  return resources;
}

}  // namespace heddle
