#include "actors/net/http/json_writer.h"

#include <fmt/core.h>
#include <kj/encoding.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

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
    kj::Array<char32_t> letters = kj::encodeUtf32(kj::arrayPtr(value.data(), value.size()));
    // KJ lets surrogates through, which UTF-8 forbids.
    std::ranges::replace_if(
        letters, [](char32_t letter) { return letter >= 0xd800 && letter < 0xe000; }, U'\ufffd');
    const kj::String utf8 = kj::decodeUtf32(letters);
    append_escaped({utf8.begin(), utf8.size()});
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

WebReply JsonWriter::reply(unsigned status) {
  while (!open_.empty()) end();
  return web_reply(status, "application/json; charset=utf-8", std::move(text_));
}

void JsonWriter::begin_value(std::string_view key) {
  if (text_.back() != '{' && text_.back() != '[') text_ += ',';
  if (key.empty()) return;
  text_ += '"';
  text_ += key;
  text_ += "\":";
}

void JsonWriter::append_escaped(std::string_view utf8) {
  for (const char byte : utf8) {
    if (static_cast<unsigned char>(byte) < ' ') {
      text_ += fmt::format("\\u{:04x}", static_cast<int>(byte));
      continue;
    }
    if (byte == '"' || byte == '\\') text_ += '\\';
    text_ += byte;
  }
}

}  // namespace heddle
