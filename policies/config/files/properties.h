#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policies/config/files/findings.h"
#include "policies/model/fraction.h"
#include "policies/model/time.h"

namespace heddle {

struct Property {
  std::string value;  // Untrimmed, since an ACL's spaces matter.
  Place place;
  bool is_final = false;
};

// Hadoop's key-value settings, with variables expanded. An empty value counts as unset. A typed
// getter throws InputError for a malformed value, naming the key, its file and its line.
class Properties {
 public:
  void set(std::string_view key, std::string_view value);

  std::optional<std::string> text(std::string_view key) const;  // Trimmed.
  std::optional<int64_t> integer(std::string_view key) const;
  std::optional<Fraction> decimal(std::string_view key) const;
  std::optional<bool> flag(std::string_view key) const;
  // A bare number counts in `unit`; Hadoop's suffixes (ms, s, m, h, d) override that.
  std::optional<Duration> duration(std::string_view key, Duration unit) const;
  std::vector<std::string> list(std::string_view key) const;  // Split at commas.
  // The values of the keys that begin with `prefix`, by the rest of the key.
  std::map<std::string, std::string> with_prefix(std::string_view prefix) const;

  using Entries = std::map<std::string, Property, std::less<>>;
  const Entries& entries() const { return entries_; }
  Entries& entries() { return entries_; }
  // Null if the key is unset.
  const Property* find(std::string_view key) const;
  // "yarn-site.xml:12: KEY is "VALUE"" and then the complaint.
  std::string complaint(std::string_view key, std::string_view text) const;

 private:
  Entries entries_;
};

}  // namespace heddle
