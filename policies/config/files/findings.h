#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "policies/model/input_error.h"

namespace heddle {

// Where something was written.
struct Place {
  std::shared_ptr<const std::string> file;
  int64_t line = 0;  // 0: the file as a whole.

  static Place of_file(std::string name) {
    return {std::make_shared<const std::string>(std::move(name))};
  }
  // "yarn-site.xml:12: " and then the text.
  std::string prefixed(std::string_view text) const;
};

// A warning or an error about a configuration.
struct Finding {
  Place place;
  std::string text;
  std::string key;         // Empty if it is about no one key.
  bool is_unsafe = false;  // The key asks for protection that Heddle lacks.

  std::string sentence() const { return place.prefixed(text); }
};

// Thrown by a reader that stops at its first fault.
class ConfigError : public InputError {
 public:
  explicit ConfigError(Finding found) : InputError(found.sentence()), finding(std::move(found)) {}

  Finding finding;
};

// The warnings and errors of one load, without duplicates.
class Findings {
 public:
  static constexpr size_t kMostOfAKind = 1000;
  using Filter = std::function<bool(const Finding&)>;

  void warn(Finding finding) { add(warnings_, std::move(finding)); }
  void error(Finding finding) { add(errors_, std::move(finding)); }
  void warn(const Place& place, std::string text, std::string_view key = {}) {
    warn({place, std::move(text), std::string(key)});
  }
  void error(const Place& place, std::string text) { error({place, std::move(text)}); }

  // As sentences, sorted by file and line.
  std::vector<std::string> warnings(const Filter& keep = {}) const {
    return sentences(warnings_, keep);
  }
  std::vector<std::string> errors(const Filter& keep = {}) const {
    return sentences(errors_, keep);
  }
  bool takes_more_warnings() const { return warnings_.size() <= kMostOfAKind; }

 private:
  static std::vector<std::string> sentences(std::vector<Finding> list, const Filter& keep);
  void add(std::vector<Finding>& list, Finding finding);

  std::vector<Finding> warnings_;
  std::vector<Finding> errors_;
  std::set<std::string> seen_;
};

}  // namespace heddle
