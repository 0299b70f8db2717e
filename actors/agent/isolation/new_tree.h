#pragma once

#include <kj/io.h>

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string_view>

#include "actors/agent/machine_settings.h"

namespace heddle {

// Fills a folder at paths that a user chose, such as an archive's. Links are created but never
// followed, so nothing lands outside the folder. Each method throws std::runtime_error if a path
// leads outside, if the limits are exceeded, or once a stop is requested.
class NewTree {
 public:
  using Path = std::filesystem::path;

  struct Options {
    std::string_view title;  // For messages: "the task's folder".
    TreeLimits limits;
    std::optional<mode_t> file_mode;  // If set, overrides each file's own mode.
    std::stop_token stop;
  };

  // Creates the folder, unless the caller has done so.
  NewTree(const Path& folder, Options options);

  void add_folder(const Path& path, mode_t mode = 0755);
  void add_link(const Path& path, const Path& target);
  void add_hard_link(const Path& path, const Path& original);
  // Returns the new, empty file, open for writing.
  kj::AutoCloseFd add_file(const Path& path, mode_t mode);
  void add_file(const Path& path, mode_t mode, std::string_view content);
  // Copies a file, or a folder and all below it. Links in the source are followed.
  void add_copy(const Path& path, const Path& source);

  // Moves in a regular file that the caller no longer needs. It must be on the same file system.
  void add_moved(const Path& path, const Path& source);

  // Counts bytes against the limit. Call it before writing them.
  void count_bytes(int64_t bytes);
  // Roughly the disk space that the tree takes.
  int64_t size_bytes() const { return bytes_ + entries_ * kEntryBytes; }

 private:
  static constexpr int64_t kEntryBytes = 4096;

  struct Place {
    kj::AutoCloseFd folder;
    std::string name = ".";
  };

  void count_entry();
  Place locate(const Path& path);
  // Like locate(), but also removes any file of that name, since an archive may have a path twice.
  Place make_room(const Path& path);

  const Options options_;
  kj::AutoCloseFd root_;
  int64_t bytes_ = 0;
  int64_t entries_ = 0;
};

}  // namespace heddle
