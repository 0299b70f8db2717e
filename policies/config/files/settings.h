#pragma once

#include <absl/container/flat_hash_set.h>

#include "policies/config/files/findings.h"
#include "policies/config/files/properties.h"

namespace heddle {

// The loader's view of the properties. A bad value is reported and then counts as unset, so that
// one load finds every fault. It remembers which keys were read, so that none is silently ignored.
class Settings {
 public:
  Settings(const Properties& properties, Findings& findings)
      : properties_(properties), findings_(findings) {}

  const Properties& properties() const { return properties_; }
  Findings& findings() { return findings_; }
  bool has(std::string_view key) const { return properties_.find(key) != nullptr; }
  bool was_read(const Property& property) const { return read_.contains(&property); }
  // Counts the key as read, whatever its value. Null if it is unset.
  const Property* mark_read(std::string_view key);

  template <class Key>
  auto get_if_set(const Key& key) {
    decltype(properties_.get_if_set(key)) value;
    try {
      if (mark_read(key.name) != nullptr) value = properties_.get_if_set(key);
      if (!value && std::is_same_v<decltype(value), std::optional<bool>>) warn_if_set(key.name);
    } catch (const ConfigError& error) {
      findings_.error(error.finding);
    }
    return value;
  }
  auto get(const auto& key) {
    auto value = get_if_set(key);
    return value ? std::move(*value) : key.declaration().default_value();
  }

  // The distinct names N for which some key begins with `prefix`, then N, then a dot.
  std::vector<std::string> branches(const std::string& prefix) const;

  // Both say: FILE:LINE: KEY is "VALUE", and then `text`, which begins with its punctuation.
  void error(std::string_view key, std::string_view text);
  void warn(std::string_view key, std::string_view text);

 private:
  void warn_if_set(std::string_view flag);

  const Properties& properties_;
  Findings& findings_;
  absl::flat_hash_set<const Property*> read_;
};

// "org.example.FairScheduler" is "fairscheduler".
std::string simple_class_name(std::string_view name);

}  // namespace heddle
