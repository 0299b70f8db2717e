#include "policies/config/files/value_repairs.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <variant>

#include "policies/config/keys/capacity_keys.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/config/keys/failover_keys.h"
#include "policies/config/keys/known_keys.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// A queue's key is known by its ending, whatever path or template comes before that.
const keys::KnownKey* declaration_of(std::string_view key) {
  if (!key.starts_with(keys::kCapacityPrefix)) return keys::find_known_key(key);
  for (const keys::KnownKey& known : keys::known_keys(keys::Scope::queue)) {
    if (known.range.clamp != keys::Clamp::neither && key.ends_with('.' + known.pattern))
      return &known;
  }
  return key.substr(keys::kCapacityPrefix.size()).starts_with("root.") ? nullptr
                                                                       : keys::find_known_key(key);
}

// Without Java's mark of a decimal's type, or the unit of a time that is below 0 in any unit.
std::string_view without_suffix(std::string_view value, const keys::KnownKey& known) {
  const bool is_decimal = std::holds_alternative<const keys::DecimalKey*>(known.declaration);
  const bool is_time = std::holds_alternative<const keys::DurationKey*>(known.declaration);
  if (is_decimal) return value.substr(0, value.find_last_not_of("fFdD") + 1);
  if (!is_time || !value.starts_with('-')) return value;
  return value.substr(0, value.find_last_not_of("usmhdUSMHD") + 1);
}

std::optional<std::string> within_range(std::string_view key, std::string_view value) {
  using keys::Clamp;
  // Most values are not numbers, and a search of the declarations is slow.
  if (value.find_first_of("+-.0123456789") != 0 && value != "Infinity") return std::nullopt;
  const keys::KnownKey* known = declaration_of(key);
  if (known == nullptr) return std::nullopt;
  value = without_suffix(value, *known);
  double number = 0;
  if (!absl::SimpleAtod({value.data(), value.size()}, &number)) return std::nullopt;
  const keys::Range& range = known->range;
  if (number < 1 && range.below_one) return std::string(*range.below_one);
  if (range.contains(number)) return std::nullopt;
  if (number < range.least && (range.clamp == Clamp::low || range.clamp == Clamp::both))
    return fmt::format("{}", range.least);
  if (number > range.most && (range.clamp == Clamp::high || range.clamp == Clamp::both))
    return fmt::format("{}", range.most);
  return std::nullopt;
}

// Hadoop parses an address as a URI, so it lets a scheme and a path pass.
std::string_view authority_of(std::string_view url) {
  if (const size_t scheme = url.find("://"); scheme != std::string_view::npos)
    url.remove_prefix(scheme + 3);
  return url.substr(0, url.find('/'));
}

std::optional<std::string> without_url_parts(std::string_view key, std::string_view value) {
  if (value.find('/') == std::string_view::npos) return std::nullopt;
  const keys::KnownKey* known = keys::find_known_key(key);
  if (known == nullptr) known = keys::find_known_key(key.substr(0, key.rfind('.')));
  if (known == nullptr || (known->form != keys::Form::host && known->form != keys::Form::address))
    return std::nullopt;
  // Not "10.0.0.0/8", which is a mistake of another kind.
  if (value.find("://") == std::string_view::npos && !value.ends_with('/')) return std::nullopt;
  if (authority_of(value).empty()) return std::nullopt;
  return std::string(authority_of(value));
}

bool has_port(std::string_view address) {
  return address.find(':') != std::string_view::npos && !address.ends_with(']');
}

// Empty if no entry changes.
template <class Repair>
std::optional<std::string> with_each_entry(std::string_view list, Repair repair) {
  const std::vector<std::string> written = split_list(list);
  std::vector<std::string> entries;
  std::ranges::transform(written, std::back_inserter(entries), repair);
  if (entries == written) return std::nullopt;
  return fmt::format("{}", fmt::join(entries, ","));
}

std::optional<std::string> repaired(std::string_view key, std::string_view value) {
  if (key == keys::kWebHostNames.name) {
    return with_each_entry(value, [](std::string_view entry) {
      const std::string_view address = authority_of(entry);
      const bool is_bare_ipv6 = !address.starts_with('[') && std::ranges::count(address, ':') > 1;
      return std::string(has_port(address) && !is_bare_ipv6 ? address.substr(0, address.rfind(':'))
                                                            : address);
    });
  }
  if (key == keys::kZooKeeperAddress.name) {
    // ZooKeeper's Java client assumes the port, and its C client does not.
    return with_each_entry(value, [](std::string entry) {
      const size_t path = std::min(entry.find('/'), entry.size());
      return has_port(entry.substr(0, path))
                 ? entry
                 : entry.insert(path, fmt::format(":{}", keys::kZooKeeperAddress.port));
    });
  }
  if (auto address = without_url_parts(key, value)) return address;
  return within_range(key, value);
}

// Heads off the two likely misreadings.
std::string meaning_of(std::string_view written, const std::string& value) {
  if (value.empty()) return "the default";
  if (written == "-1" && value == "0") return "0, not as no limit";
  const bool looks_like_percentage =
      (value == "1" || value == "0.95") && parse_integer(written) > 1;
  return looks_like_percentage ? value + "; it is a fraction, so 80% is 0.8" : value;
}

}  // namespace

Properties with_values_repaired(Properties properties, Findings& findings) {
  for (auto& [key, property] : properties.entries()) {
    if (property.value.find("${") != std::string::npos) continue;
    auto value = repaired(key, trimmed(property.value));
    if (!value) continue;
    findings.warn(
        properties.finding(key, ", and counts as " + meaning_of(trimmed(property.value), *value)));
    property.value = std::move(*value);
  }
  return properties;
}

}  // namespace heddle
