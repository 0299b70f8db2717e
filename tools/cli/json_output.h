#pragma once

#include <nlohmann/json_fwd.hpp>

#include "policies/model/resource_types.h"

namespace heddle {

// Keeps keys in the order written. Include <nlohmann/json.hpp> to build one.
using Json = nlohmann::ordered_json;

// To standard output, in ASCII. Bytes that are not UTF-8 become U+FFFD.
void print_json(const Json& value);

// {"memory-mb": 4096, "vcores": 4}
Json resources_json(const NamedResources& resources);

}  // namespace heddle
