#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "actors/net/http/web_request.h"

namespace heddle {

// Writes one JSON object straight into its text. The JSON library would first build a tree of it,
// which for a list of every node or application costs several allocations a field. Keys are trusted
// to need no escapes; in an array the key is empty.
class JsonWriter {
 public:
  // For a document that is a list.
  static JsonWriter of_list();

  JsonWriter& object(std::string_view key = {});
  // Left out, key and all, if it ends empty: YARN writes no empty list.
  JsonWriter& array(std::string_view key);
  // Written even if it ends empty.
  JsonWriter& list(std::string_view key);
  JsonWriter& end();

  // Bytes that are not UTF-8 become U+FFFD.
  JsonWriter& text(std::string_view key, std::string_view value);
  JsonWriter& integer(std::string_view key, int64_t value);
  JsonWriter& quoted(std::string_view key, int64_t value) {
    return text(key, std::to_string(value));
  }
  JsonWriter& decimal(std::string_view key, double value);
  JsonWriter& flag(std::string_view key, bool value);
  JsonWriter& null(std::string_view key);

  // For a key that comes from outside.
  static std::string escaped(std::string_view text);

  // Each closes whatever is open, and moves the text out.
  std::string finish();
  WebReply reply(unsigned status = 200);

 private:
  struct Open {
    char closer;
    std::optional<size_t> text_size_if_empty;
  };

  void begin_value(std::string_view key);

  std::string text_ = "{";
  std::vector<Open> open_{{'}'}};
};

}  // namespace heddle
