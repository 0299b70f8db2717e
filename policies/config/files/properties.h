#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policies/config/files/findings.h"
#include "policies/config/keys/key.h"
#include "policies/model/fraction.h"
#include "policies/model/time.h"

namespace heddle {

struct Property {
  std::string value;  // Untrimmed, since an ACL's spaces matter.
  Place place;
  bool is_final = false;
};

// Hadoop's key-value settings, with variables expanded. An empty value counts as unset.
class Properties {
 public:
  // The value of a key that policies/config/keys/ declares, with its type. Both throw ConfigError
  // if it is malformed or out of range.
  auto get_if_set(const auto& key) const { return read(key.declaration(), key.name); }
  auto get(const auto& key) const {
    auto value = get_if_set(key);
    return value ? std::move(*value) : key.declaration().default_value();
  }

  void set(std::string_view key, std::string_view value);

  // As written, whatever its type.
  std::optional<std::string> text(std::string_view key) const;  // Trimmed.
  std::vector<std::string> list(std::string_view key) const;    // Split at commas.
  // The values of the keys that begin with `prefix`, by the rest of the key.
  std::map<std::string, std::string> with_prefix(std::string_view prefix) const;
  // What stands in the place of the pattern's star, in each key that is set and matches it.
  std::vector<std::string> names_in(std::string_view pattern) const;

  using Entries = std::map<std::string, Property, std::less<>>;
  const Entries& entries() const { return entries_; }
  Entries& entries() { return entries_; }
  // Null if the key is unset.
  const Property* find(std::string_view key) const;
  // These say: FILE:LINE: KEY is "VALUE", and then `text`, which begins with its punctuation.
  Finding finding(std::string_view key, std::string_view text) const;
  std::string complaint(std::string_view key, std::string_view text) const {
    return finding(key, text).sentence();
  }
  ConfigError error(std::string_view key, std::string_view text) const {
    return ConfigError(finding(key, text));
  }

 private:
  std::optional<bool> read(const keys::FlagKey& key, std::string_view name) const;
  std::optional<int64_t> read(const keys::IntegerKey& key, std::string_view name) const;
  std::optional<Fraction> read(const keys::DecimalKey& key, std::string_view name) const;
  std::optional<Duration> read(const keys::DurationKey& key, std::string_view name) const;
  std::optional<std::string> read(const keys::TextKey& key, std::string_view name) const;
  std::optional<std::vector<std::string>> read(const keys::ListKey& key,
                                               std::string_view name) const;

  Entries entries_;
};

}  // namespace heddle
