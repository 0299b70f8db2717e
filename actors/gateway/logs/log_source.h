#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

// Logs that are elsewhere than on an agent: on a NodeManager, or aggregated.
class LogSource {
 public:
  using Sizes = std::map<std::string, uint64_t>;  // By the file's name.

  virtual ~LogSource() = default;

  // These block, and throw std::runtime_error. Nothing if it has no logs of the container.
  virtual std::optional<Sizes> files_of(const std::string& container) = 0;
  // At most `bytes` from `offset` on, of a file that files_of() gave with that `size`.
  virtual std::string read(const std::string& container, const std::string& file, uint64_t size,
                           uint64_t offset, size_t bytes) = 0;
};

// Takes the logs out of the text in which Hadoop's tools give them. Each has some lines before it,
// among them its length.
class PrintedLogs {
 public:
  // `begin` gets a log's whole length, and returns how many of its bytes follow.
  struct Readers {
    std::function<uint64_t(uint64_t length)> begin;
    std::function<void(std::string_view)> take;
  };

  explicit PrintedLogs(Readers readers) : readers_(std::move(readers)) {}

  void add(std::string_view text);

 private:
  const Readers readers_;
  std::string line_;
  uint64_t length_ = 0;
  uint64_t left_ = 0;
};

}  // namespace heddle
