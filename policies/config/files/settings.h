#pragma once

#include <absl/container/flat_hash_set.h>

#include <initializer_list>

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

  std::optional<std::string> untrimmed(std::string_view key);
  std::optional<std::string> text(std::string_view key);
  std::vector<std::string> list(std::string_view key);
  std::optional<bool> flag(std::string_view key);
  std::optional<int64_t> integer(std::string_view key, int64_t least = INT64_MIN,
                                 int64_t most = INT64_MAX);
  std::optional<Fraction> decimal(std::string_view key);
  std::optional<Fraction> decimal(std::string_view key, int64_t least, int64_t most);
  // In milliseconds unless the value says otherwise; never below 0.
  std::optional<Duration> duration(std::string_view key);
  // One of the words, in any case.
  std::optional<std::string> word(std::string_view key,
                                  std::initializer_list<std::string_view> words);

  // The distinct names N for which some key begins with `prefix`, then N, then a dot.
  std::vector<std::string> branches(const std::string& prefix) const;

  // Both say: FILE:LINE: KEY is "VALUE", and then `text`, which begins with its punctuation.
  void error(std::string_view key, std::string_view text);
  void warn(std::string_view key, std::string_view text);

 private:
  template <class Getter>
  auto checked(std::string_view key, Getter get) -> decltype(get());

  const Properties& properties_;
  Findings& findings_;
  absl::flat_hash_set<const Property*> read_;
};

// "org.example.FairScheduler" is "fairscheduler".
std::string simple_class_name(std::string_view name);

}  // namespace heddle
