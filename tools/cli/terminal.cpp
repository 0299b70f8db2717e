#include "tools/cli/terminal.h"

#include <fmt/core.h>
#include <kj/encoding.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "policies/model/input_error.h"

namespace heddle {
namespace {

bool is_control(char32_t code) { return code < 0x20 || (code >= 0x7f && code < 0xa0); }

bool reorders_or_breaks_lines(char32_t code) {
  return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

std::string escape_for_terminal(std::string_view text, bool keep_layout) {
  std::string escaped;
  for (const char32_t code : kj::encodeUtf32(kj::arrayPtr(text.data(), text.size()))) {
    if (code == '\n') {
      escaped += keep_layout ? "\n" : "\\n";
    } else if (code == '\t') {
      escaped += keep_layout ? "\t" : "\\t";
    } else if (is_control(code)) {
      escaped += fmt::format("\\x{:02x}", uint32_t{code});
    } else if (reorders_or_breaks_lines(code)) {
      escaped += fmt::format("\\u{:04x}", uint32_t{code});
    } else {
      const auto encoded = kj::decodeUtf32(kj::arrayPtr(&code, 1));
      escaped += encoded.hadErrors ? "\ufffd" : encoded.cStr();
    }
  }
  return escaped;
}

void (*notice_diversion)(std::string_view) = nullptr;

}  // namespace

std::string printable(std::string_view text) { return escape_for_terminal(text, false); }

std::string printable_lines(std::string_view text) { return escape_for_terminal(text, true); }

void write_fully(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno == EPIPE) {
      throw ReaderGone();
    } else if (errno != EINTR) {
      throw OutputClosed(fmt::format("cannot write the output: {}", std::strerror(errno)));
    }
  }
}

void print(std::string_view bytes) { write_fully(STDOUT_FILENO, bytes); }

void divert_notices(void (*write)(std::string_view message)) { notice_diversion = write; }

void print_notice(std::string_view message) {
  if (notice_diversion != nullptr) return notice_diversion(message);
  std::fputs(fmt::format("heddle: {}\n", printable_lines(message)).c_str(), stderr);
}

}  // namespace heddle
