#include "actors/net/http/json_body.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "policies/model/input_error.h"

namespace heddle {
namespace {

// Counted by hand, since nlohmann's parser callback takes time that is quadratic in a list's
// length.
int nesting_of(std::string_view text) {
  int depth = 0;
  int deepest = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && (text[i] == '[' || text[i] == '{')) {
      deepest = std::max(deepest, ++depth);
    } else if (!quoted && (text[i] == ']' || text[i] == '}')) {
      --depth;
    }
  }
  return deepest;
}

}  // namespace

JsonBody JsonBody::parse(const std::string& text) {
  using nlohmann::json;
  if (nesting_of(text) > kMaxDepth) {
    throw InputError(fmt::format("the body nests more than {} levels deep", kMaxDepth));
  }
  JsonBody body;
  try {
    body.value_ = std::make_shared<const json>(json::parse(text));
  } catch (const json::parse_error& error) {
    throw InputError(fmt::format("the body is not JSON in UTF-8, at byte {}", error.byte));
  } catch (const json::out_of_range&) {
    throw InputError("the body holds a number that is too large");
  }
  if (!body.value_->is_object()) throw InputError("the body must be a JSON object");
  return body;
}

bool JsonBody::is_empty() const { return !value_ || value_->empty() || *value_ == ""; }

JsonBody JsonBody::operator[](const std::string& key) const {
  std::string place = place_.empty() ? key : place_ + "." + key;
  if (is_empty()) return child(nullptr, std::move(place));
  if (!value_->is_object()) refuse("an object");
  const auto found = value_->find(key);
  return child(found == value_->end() ? nullptr : &*found, std::move(place));
}

const JsonBody& JsonBody::required() const {
  if (!value_) refuse("given");
  return *this;
}

std::string JsonBody::text(const std::string& otherwise) const {
  if (!value_) return otherwise;
  if (value_->is_structured()) refuse("text");
  return value_->is_string() ? value_->get<std::string>() : value_->dump();
}

int64_t JsonBody::integer(int64_t otherwise) const {
  int64_t number = otherwise;
  if (value_ && (value_->is_structured() || !absl::SimpleAtoi(text(), &number))) {
    refuse("a whole number");
  }
  return number;
}

int32_t JsonBody::small_integer(int32_t otherwise) const {
  const int64_t number = integer(otherwise);
  if (number < INT32_MIN || number > INT32_MAX) refuse("a whole number of 32 bits");
  return static_cast<int32_t>(number);
}

bool JsonBody::flag(bool otherwise) const {
  bool set = otherwise;
  if (value_ && (value_->is_structured() || !absl::SimpleAtob(text(), &set))) {
    refuse("true or false");
  }
  return set;
}

std::vector<JsonBody> JsonBody::items() const {
  if (!value_) return {};
  if (!value_->is_array()) return {*this};
  std::vector<JsonBody> items;
  for (const nlohmann::json& item : *value_) {
    items.push_back(child(&item, fmt::format("{}[{}]", place_, items.size())));
  }
  return items;
}

void JsonBody::refuse(std::string_view what) const {
  throw InputError(fmt::format("\"{}\" in the body must be {}", place_, what));
}

JsonBody JsonBody::child(const nlohmann::json* value, std::string place) const {
  JsonBody part;
  if (value != nullptr && !value->is_null()) part.value_ = {value_, value};
  part.place_ = std::move(place);
  return part;
}

}  // namespace heddle
