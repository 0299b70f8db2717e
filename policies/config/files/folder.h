#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "policies/config/files/findings.h"

namespace heddle {

// Configuration files sent from another machine, to be loaded in place of the local folder's. The
// sender must not learn this machine's other files or environment, so the load may read only those
// that the real configuration names.
struct FolderDraft {
  // True during a first load of the real folder, which records in the next two fields the outside
  // files and the environment variables that it reads.
  bool surveying = true;
  std::set<std::filesystem::path> outside_files;
  std::set<std::string, std::less<>> variables;

  // By relative name, or by absolute path outside the folder. No value: there is no such file.
  std::map<std::string, std::optional<std::string>> files;
  // Files that a load looked for and treated as absent, because `files` has no entry for them.
  std::set<std::string> wanted;
  std::set<std::filesystem::path> outside_files_used;
};

// The files of one load, with a bound on how much is read from all of them together.
class Folder {
 public:
  static constexpr size_t kMostBytes = size_t{32} << 20;
  static constexpr size_t kMostFiles = 1000;

  Folder(std::filesystem::path path, const std::map<std::string, std::string>& stand_ins,
         FolderDraft* draft = nullptr)
      : path_(std::move(path)), stand_ins_(stand_ins), draft_(draft) {}

  // A name may be relative to the folder, absolute, or a file: URI.
  std::filesystem::path resolve(std::string_view name) const;
  bool has(std::string_view name) const;
  // These throw InputError, with a sentence that does not name the file.
  std::string bytes(std::string_view name);
  std::string text(std::string_view name);  // As UTF-8.
  // Counts text that an XML entity or a variable expanded to against kMostBytes.
  void charge(size_t bytes);
  // Null if it is not set.
  const char* environment_variable(const std::string& name);

 private:
  // The draft's version of the file. Null if the file is to be read from disk.
  const std::optional<std::string>* drafted(std::string_view name) const;

  std::filesystem::path path_;
  const std::map<std::string, std::string>& stand_ins_;
  FolderDraft* draft_;
  size_t bytes_left_ = kMostBytes;
  size_t files_left_ = kMostFiles;
};

}  // namespace heddle
