#pragma once

#include "actors/agent/supervisor/run_files.h"
#include "policies/model/time.h"
#include "policies/node/container_end.h"

// How a container's end is reported, and the sentences that explain it.
namespace heddle {

struct EndCircumstances {
  Time now;
  bool is_task = true;
  // Its cgroup shows that the OOM killer ended none of its processes.
  bool kernel_spared_it = false;
};

// The outcome to report, given the final status of a supervisor that has ended.
ProgramEnd end_in(const RunStatus& status, const EndCircumstances& circumstances);
// If the disk refused some of the program's output, says so in the diagnostics. A task that
// succeeded is made to fail if its log cannot show the gap.
void explain_lost_output(const RunStatus& status, const EndCircumstances& circumstances,
                         ProgramEnd& end);

}  // namespace heddle
