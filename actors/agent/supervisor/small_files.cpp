#include "actors/agent/supervisor/small_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace heddle {

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> block;
  for (ssize_t count = 0; (count = read(descriptor, block.data(), block.size())) > 0;) {
    text.append(block.data(), count);
  }
  return text;
}

std::string read_small_file(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::string text = read_to_end(file);
  close(file);
  return text;
}

bool write_small_file(const std::string& path, std::string_view text) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool written = write(file, text.data(), text.size()) == std::ssize(text);
  const int cause = errno;
  close(file);
  errno = cause;
  return written;
}

}  // namespace heddle
