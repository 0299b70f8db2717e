#pragma once

#include <map>
#include <string>

#include "policies/model/resource_types.h"

namespace heddle {

class Findings;
class Folder;

// From dynamic-resources.xml, by node name. These amounts replace what the node declares.
std::map<std::string, NamedResources, std::less<>> read_node_sizes(Folder& folder,
                                                                   Findings& findings);

}  // namespace heddle
