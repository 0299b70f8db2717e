#include "policies/scheduler/structures/findings.h"

#include <fmt/format.h>

namespace heddle::engine {

void Findings::compare(std::string_view total, int64_t recorded, int64_t counted) {
  if (recorded == counted) return;
  require(false,
          fmt::format("has {} recorded as {}, but a recount gives {}", total, recorded, counted));
}

void Findings::compare(std::string_view total, const Resources& recorded,
                       const Resources& counted) {
  if (recorded == counted) return;
  for (size_t type = 0; type < types_.size(); ++type) {
    compare(fmt::format("{} {}", total, types_.name(type)), recorded[type], counted[type]);
  }
}

void Findings::require(bool holds, std::string_view fault) {
  if (!holds) sentences_.push_back(fmt::format("{} {}.", subject_, fault));
}

}  // namespace heddle::engine
