#include "policies/config/site/node_sizes.h"

#include <fmt/core.h>

#include "policies/config/files/property_file.h"
#include "policies/config/files/settings.h"
#include "policies/model/setting_text.h"

namespace heddle {

std::map<std::string, NamedResources, std::less<>> read_node_sizes(Folder& folder,
                                                                   Findings& findings) {
  constexpr std::string_view kNodesKey = "yarn.resource.dynamic.nodes";
  Properties written;
  read_property_file(folder, "dynamic-resources.xml", written, findings);
  const Properties properties = with_variables_expanded(std::move(written), folder, findings);
  Settings settings(properties, findings);
  std::map<std::string, NamedResources, std::less<>> sizes;
  for (const std::string& node : settings.list(kNodesKey)) {
    const size_t colon = node.rfind(':');
    if (colon == std::string::npos || !parse_integer(node.substr(colon + 1))) {
      settings.error(kNodesKey, fmt::format(", in which {} is not HOST:PORT", in_quotes(node)));
      continue;
    }
    const std::string prefix = fmt::format("yarn.resource.dynamic.{}.", node);
    // YARN's defaults, which it too takes for a size that is left out.
    sizes[node] = {
        {std::string(kMemoryName),
         settings.integer(prefix + "memory", 0, INT32_MAX).value_or(8192)},
        {std::string(kVcoresName), settings.integer(prefix + "vcores", 0, INT32_MAX).value_or(8)}};
    if (settings.integer(prefix + "overcommittimeout") >= 0) {
      settings.warn(prefix + "overcommittimeout",
                    ", but no container is stopped to fit a node's new size");
    }
  }
  for (const auto& [key, property] : properties.entries()) {
    if (property.value.empty() || settings.was_read(property)) continue;
    findings.warn(
        property.place,
        fmt::format("{} has no effect: it is not the memory or the vcores of a node in {}", key,
                    kNodesKey));
  }
  return sizes;
}

}  // namespace heddle
