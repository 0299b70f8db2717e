#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace heddle {

// Makes untrusted text one line that is safe for a terminal: control characters and direction
// overrides become escapes, and bytes that are not UTF-8 become U+FFFD.
std::string printable(std::string_view text);
// The same, but it keeps line breaks and tabs.
std::string printable_lines(std::string_view text);

// Our output cannot be written.
class OutputClosed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Its reader has merely gone, as `head` does, so the program ends without a message.
class ReaderGone : public OutputClosed {
 public:
  ReaderGone() : OutputClosed("the output's reader has gone") {}
};

// Writes all the bytes now, as they are. Throws OutputClosed.
void write_fully(int descriptor, std::string_view bytes);
// To standard output, as it is.
void print(std::string_view bytes);
// "heddle: MESSAGE\n" to standard error, made printable. It never throws.
void print_notice(std::string_view message);
// From now on, print_notice hands its messages to `write` instead. Call it before any thread
// starts.
void divert_notices(void (*write)(std::string_view message));

}  // namespace heddle
