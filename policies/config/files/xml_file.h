#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policies/config/files/folder.h"

namespace heddle {

struct XmlElement {
  std::string name;
  std::vector<std::pair<std::string, std::string>> attributes;
  std::string text;  // Its own, without its children's.
  std::vector<XmlElement> children;
  Place place;

  std::optional<std::string> attribute(std::string_view key) const;
};

struct XmlFile {
  std::optional<XmlElement> root;              // Absent if an error was reported.
  std::vector<std::filesystem::path> sources;  // The file and all that it tries to include.
};

// Expands XIncludes of local files, and internal entities. Nothing else is ever fetched.
XmlFile read_xml_file(Folder& folder, const std::string& name, Findings& findings);

}  // namespace heddle
