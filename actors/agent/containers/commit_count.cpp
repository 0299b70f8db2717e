#include "actors/agent/containers/commit_count.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

#include "actors/agent/supervisor/small_files.h"
#include "actors/runtime/crc32.h"

namespace heddle {
namespace {

// The line has a fixed length, so that it can be rewritten in place.
std::string line_of(CommitCount::Reading reading) {
  const std::string numbers = fmt::format("{:020} {:020}", reading.instance, reading.commits);
  return fmt::format("{} {:08x}\n", numbers, crc32_of(numbers));
}

}  // namespace

std::optional<CommitCount::Reading> CommitCount::read() const {
  const std::string line = read_small_file(path_);
  Reading reading;
  std::istringstream(line) >> reading.instance >> reading.commits;
  return line.starts_with(line_of(reading)) ? std::optional(reading) : std::nullopt;
}

void CommitCount::write(Reading reading) {
  if (file_.get() < 0) {
    file_ = kj::AutoCloseFd(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  }
  const std::string line = line_of(reading);
  // If this fails, the count lags behind, which is safe.
  if (pwrite(file_.get(), line.data(), line.size(), 0) < 0) return;
}

void CommitCount::remove() const { unlink(path_.c_str()); }

}  // namespace heddle
