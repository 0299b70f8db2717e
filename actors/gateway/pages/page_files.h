#pragma once

#include <span>
#include <string_view>

namespace heddle {

struct PageFile {
  const char* path;
  const char* content_type;
  std::string_view content;
};

// The pages, their assets and the OpenAPI description. The build makes this from tools/web/.
std::span<const PageFile> page_files();

}  // namespace heddle
