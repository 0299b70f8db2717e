#pragma once

#include <string_view>

#include "policies/model/resource_types.h"

namespace heddle {

// A command line's LIST: "memory-mb=8192,vcores=8,yarn.io/gpu=2". Memory may be spelt "memory" and
// sized as "4g" or "512m". Types need not be declared. Throws InputError.
NamedResources parse_resource_list(std::string_view text);

// "memory" is memory-mb, and the built-in names may be in any case.
std::string canonical_type_name(std::string_view name);
// Letters, digits and . - _ /
bool is_type_name(std::string_view name);
// Whether it is one of Hadoop's units, in which "G" is 1000 cubed and "Gi" 1024 cubed.
bool is_resource_unit(std::string_view unit);
// An amount in a Hadoop file, such as "4Gi", converted to `type_unit` and rounded down. A bare
// number is in that unit already. Throws InputError.
int64_t parse_amount(std::string_view text, std::string_view type_unit);

}  // namespace heddle
