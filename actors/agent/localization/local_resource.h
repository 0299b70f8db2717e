#pragma once

#include <cstdint>
#include <string>

namespace heddle {

// A file or folder to be fetched and linked into a container's working folder.
struct LocalResource {
  enum class Type { file, archive, pattern };
  enum class Visibility { everyone, user, application };

  std::string link;    // Its path in the working folder.
  std::string scheme;  // Empty for the default file system.
  std::string authority;
  std::string path;        // Absolute, and not escaped.
  int64_t size_bytes = 0;  // As the application gave it.
  int64_t modified_at_ms = 0;
  Type type = Type::file;
  Visibility visibility = Visibility::application;
  std::string pattern;

  // As Hadoop spells a path.
  std::string url() const { return scheme.empty() ? path : scheme + "://" + authority + path; }
  std::string name() const { return path.substr(path.rfind('/') + 1); }
};

}  // namespace heddle
