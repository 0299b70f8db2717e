#pragma once

#include "policies/config/files/folder.h"
#include "policies/config/files/properties.h"

namespace heddle {

// Lays a Hadoop property file over `properties`: the last value wins, unless an earlier one is
// final. False if the file is there and cannot be read.
bool read_property_file(Folder& folder, const std::string& name, Properties& properties,
                        Findings& findings);

// Sets a key even if it is final. A deprecated key is set under its current name.
void override_property(Properties& properties, std::string_view key, Property property);

// Replaces ${key}, ${env.NAME} and ${env.NAME:-default}. An unknown variable stays as written.
Properties with_variables_expanded(Properties properties, Folder& folder, Findings& findings);

}  // namespace heddle
