#pragma once

#include <cstdint>

namespace heddle {

// Of the aggregation of an application's logs, numbered as on Hadoop's wire.
enum class LogStatus : uint8_t {
  disabled = 1,
  not_started,
  running,
  succeeded,
  failed,
  timed_out,
  running_with_failure,
};

}  // namespace heddle
