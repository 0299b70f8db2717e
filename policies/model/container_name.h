#pragma once

#include "policies/model/ids.h"

namespace heddle {

struct NamedContainer {
  ContainerId id;
  uint32_t attempt = 0;
};

// The reverse of container_name(). Nothing for a name that is not of this application's.
std::optional<NamedContainer> parse_container_name(ApplicationId application,
                                                   std::string_view name);

}  // namespace heddle
