#pragma once

#include <kj/io.h>

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string_view>

#include "actors/agent/machine_settings.h"

namespace heddle {

// Fills a folder at paths that a user chose. Links are made as they are and never followed, so
// nothing lands outside. Each method throws std::runtime_error for a path that would, for more than
// the limits allow, and once a stop is requested.
class NewTree {
 public:
  using Path = std::filesystem::path;

  struct Terms {
    std::string_view title;  // For messages: "the task's folder".
    TreeLimits limits;
    std::optional<mode_t> file_mode;  // In place of each file's own.
    std::stop_token stop;
  };

  // Creates the folder, unless it has been made for this.
  NewTree(const Path& folder, Terms terms);

  void add_folder(const Path& path, mode_t mode = 0755);
  void add_link(const Path& path, const Path& target);
  void add_hard_link(const Path& path, const Path& original);
  // Empty, and open for writing.
  kj::AutoCloseFd add_file(const Path& path, mode_t mode);
  void add_file(const Path& path, mode_t mode, std::string_view content);
  // Of a file, or of a folder and all below it. Links in the source are followed.
  void add_copy(const Path& path, const Path& source);

  // Takes a regular file that was made for this, on the same file system.
  void add_moved(const Path& path, const Path& source);

  // Call it before writing them.
  void count_bytes(int64_t bytes);
  // Roughly what it takes of a disk.
  int64_t size_bytes() const { return bytes_ + entries_ * kEntryBytes; }

 private:
  static constexpr int64_t kEntryBytes = 4096;

  struct Place {
    kj::AutoCloseFd folder;
    std::string name = ".";
  };

  void count_entry();
  Place locate(const Path& path);
  // Frees the name too, for a path that comes twice.
  Place make_room(const Path& path);

  const Terms terms_;
  kj::AutoCloseFd root_;
  int64_t bytes_ = 0;
  int64_t entries_ = 0;
};

}  // namespace heddle
