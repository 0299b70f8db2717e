#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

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

// The warnings and errors of one load, without duplicates.
class Findings {
 public:
  static constexpr size_t kMostOfAKind = 1000;

  void warn(const Place& place, std::string_view text) { add(warnings_, place.prefixed(text)); }
  void error(const Place& place, std::string_view text) { add(errors_, place.prefixed(text)); }
  // For a sentence that names its place already.
  void error(std::string sentence) { add(errors_, std::move(sentence)); }

  // Sorted by file and line.
  std::vector<std::string> warnings() const { return in_order(warnings_); }
  std::vector<std::string> errors() const { return in_order(errors_); }
  bool takes_more_warnings() const { return warnings_.size() <= kMostOfAKind; }

 private:
  static std::vector<std::string> in_order(std::vector<std::string> list);
  void add(std::vector<std::string>& list, std::string sentence);

  std::vector<std::string> warnings_;
  std::vector<std::string> errors_;
  std::set<std::string> seen_;
};

}  // namespace heddle
