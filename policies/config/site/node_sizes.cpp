#include "policies/config/site/node_sizes.h"

#include <fmt/core.h>

#include "policies/config/files/property_file.h"
#include "policies/config/files/settings.h"
#include "policies/config/keys/node_keys.h"
#include "policies/model/setting_text.h"

namespace heddle {

std::map<std::string, NamedResources, std::less<>> read_node_sizes(Folder& folder,
                                                                   Findings& findings) {
  Properties written;
  read_property_file(folder, "dynamic-resources.xml", written, findings);
  const Properties properties = with_variables_expanded(std::move(written), folder, findings);
  Settings settings(properties, findings);
  std::map<std::string, NamedResources, std::less<>> sizes;
  for (const std::string& node : settings.get(keys::kResizedNodes)) {
    const size_t colon = node.rfind(':');
    if (colon == std::string::npos || !parse_integer(node.substr(colon + 1))) {
      settings.error(keys::kResizedNodes,
                     fmt::format(", in which {} is not HOST:PORT", in_quotes(node)));
      continue;
    }
    sizes[node] = {{std::string(kMemoryName), settings.get(keys::kResizedMemory.with(node))},
                   {std::string(kVcoresName), settings.get(keys::kResizedVcores.with(node))}};
    if (const auto key = keys::kOvercommitTimeout.with(node); settings.get(key) >= 0) {
      settings.warn(key, ", but no container is stopped to fit a node's new size");
    }
  }
  for (const auto& [key, property] : properties.entries()) {
    if (property.value.empty() || settings.was_read(property)) continue;
    findings.warn(
        property.place,
        fmt::format("{} has no effect: it is not the memory or the vcores of a node in {}", key,
                    keys::kResizedNodes));
  }
  return sizes;
}

}  // namespace heddle
