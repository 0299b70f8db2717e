#pragma once

#include "actors/agent/machine_settings.h"
#include "actors/agent/record_keeper.h"
#include "actors/agent/supervisor/run_files.h"

// How a container's end is reported, and the sentences that explain it.
namespace heddle {

struct EndCircumstances {
  Time now;
  bool is_task = true;
  bool kernel_spared_it = false;  // Its cgroup shows that nothing in it was killed for memory.
};

// For the last status of a supervisor that has ended.
ProgramEnd end_in(const RunStatus& status, const EndCircumstances& circumstances);
// Adds what the disk refused of its output, if anything.
void explain_lost_output(const RunStatus& status, const EndCircumstances& circumstances,
                         ProgramEnd& end);

// Nothing if a log folder of this size is within the limits.
std::optional<Verdict> judge_log_size(uint64_t bytes, const LogMonitorSettings& limits);

}  // namespace heddle
