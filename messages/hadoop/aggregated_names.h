#pragma once

#include <absl/strings/str_replace.h>

#include <string>

// Aggregated logs have no folders, so a log in a subfolder has its slashes escaped.
namespace heddle::hadoop {

inline std::string aggregated_name(const std::string& path) {
  return absl::StrReplaceAll(path, {{"/", "%2F"}, {"%2F", "%252F"}});
}

inline std::string path_of_aggregated(const std::string& name) {
  return absl::StrReplaceAll(name, {{"%2F", "/"}, {"%252F", "%2F"}});
}

}  // namespace heddle::hadoop
