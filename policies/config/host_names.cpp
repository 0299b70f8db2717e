#include "policies/config/host_names.h"

#include <algorithm>

#include "policies/setting_text.h"

namespace heddle {

std::string comparable_host(std::string_view name) {
  std::string comparable = lower_case(name);
  const size_t host_end = std::min(comparable.rfind(':'), comparable.size());
  if (host_end > 0 && comparable[host_end - 1] == '.') comparable.erase(host_end - 1, 1);
  return comparable;
}

}  // namespace heddle
