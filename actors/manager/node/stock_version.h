#pragma once

#include "messages/hadoop/release.h"
#include "policies/config/files/properties.h"

namespace heddle {

// Why yarn.resourcemanager.nodemanager.minimum.version keeps this NodeManager out, if it does.
std::optional<std::string> version_refusal(std::string_view version, const Properties& site);

}  // namespace heddle
