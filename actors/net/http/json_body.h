#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace heddle {

// A value in a request's body, or the absence of one. It reads as leniently as YARN does: a number
// or a flag may be quoted, and one item may stand for a list. Any other mismatch throws InputError,
// which names the place and never quotes the value.
class JsonBody {
 public:
  static constexpr int kMaxDepth = 32;

  static JsonBody parse(const std::string& text);

  explicit operator bool() const { return value_ != nullptr; }
  // Absent, "", {} or [].
  bool is_empty() const;
  JsonBody operator[](const std::string& key) const;
  const JsonBody& required() const;

  // Each gives its argument if the value is absent.
  std::string text(const std::string& otherwise = "") const;
  int64_t integer(int64_t otherwise = 0) const;
  int32_t small_integer(int32_t otherwise = 0) const;
  bool flag(bool otherwise = false) const;
  std::vector<JsonBody> items() const;

  // Says: "PLACE" in the body must be `what`.
  [[noreturn]] void refuse(std::string_view what) const;

 private:
  JsonBody child(const nlohmann::json* value, std::string place) const;

  std::shared_ptr<const nlohmann::json> value_;  // Shares ownership of the whole document.
  std::string place_;
};

}  // namespace heddle
