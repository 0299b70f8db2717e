#include "actors/net/http/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

namespace heddle {
namespace {

bool is_plain_ascii(unsigned char byte) {
  return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
}

using Digits = std::array<char, 32>;

}  // namespace

JsonWriter JsonWriter::of_list() {
  JsonWriter json;
  json.text_ = "[";
  json.open_.back().closer = ']';
  return json;
}

JsonWriter& JsonWriter::object(std::string_view key) {
  begin_value(key);
  text_ += '{';
  open_.push_back({'}'});
  return *this;
}

JsonWriter& JsonWriter::array(std::string_view key) {
  open_.push_back({']', text_.size()});
  begin_value(key);
  text_ += '[';
  return *this;
}

JsonWriter& JsonWriter::list(std::string_view key) {
  array(key);
  open_.back().text_size_if_empty.reset();
  return *this;
}

JsonWriter& JsonWriter::end() {
  if (const auto size = open_.back().text_size_if_empty; size && text_.back() == '[') {
    text_.resize(*size);
  } else {
    text_ += open_.back().closer;
  }
  open_.pop_back();
  return *this;
}

JsonWriter& JsonWriter::text(std::string_view key, std::string_view value) {
  begin_value(key);
  text_ += '"';
  if (std::ranges::all_of(value, is_plain_ascii)) {
    text_ += value;
  } else {
    text_ += escaped(value);
  }
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::integer(std::string_view key, int64_t value) {
  begin_value(key);
  Digits digits;
  text_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  return *this;
}

JsonWriter& JsonWriter::decimal(std::string_view key, double value) {
  begin_value(key);
  // As Java prints a float: its shortest form, but never that of an integer.
  const auto narrow = static_cast<float>(value);
  Digits digits;
  const std::string_view shortest(
      digits.data(),
      std::to_chars(digits.begin(), digits.end(), std::isfinite(narrow) ? narrow : 0.0F).ptr);
  text_ += shortest;
  if (shortest.find_first_of(".e") == shortest.npos) text_ += ".0";
  return *this;
}

JsonWriter& JsonWriter::flag(std::string_view key, bool value) {
  begin_value(key);
  text_ += value ? "true" : "false";
  return *this;
}

JsonWriter& JsonWriter::null(std::string_view key) {
  begin_value(key);
  text_ += "null";
  return *this;
}

std::string JsonWriter::escaped(std::string_view text) {
  const std::string quoted = nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/false,
                                                       nlohmann::json::error_handler_t::replace);
  return quoted.substr(1, quoted.size() - 2);
}

std::string JsonWriter::finish() {
  while (!open_.empty()) end();
  return std::move(text_);
}

WebReply JsonWriter::reply(unsigned status) {
  return web_reply(status, "application/json; charset=utf-8", finish());
}

void JsonWriter::begin_value(std::string_view key) {
  if (text_.back() != '{' && text_.back() != '[') text_ += ',';
  if (key.empty()) return;
  text_ += '"';
  text_ += key;
  text_ += "\":";
}

}  // namespace heddle
