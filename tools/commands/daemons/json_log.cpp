#include "tools/commands/daemons/json_log.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <array>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "tools/cli/json_output.h"

namespace heddle {

void write_json_log(LogLevel level, std::string_view message) {
  constexpr std::array kLevels{"debug", "info", "warning", "error"};
  const Json record = {
      {"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone())},
      {"level", kLevels.at(static_cast<size_t>(level))},
      {"message", message}};
  const std::string line =
      record.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
  std::fputs(line.c_str(), stderr);
}

}  // namespace heddle
