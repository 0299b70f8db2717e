#pragma once

#include "actors/manager/application/workload.h"

namespace heddle {

// A job of `heddle run`, for which the application is the master itself. `job` is a wire::Job, or
// null once the application is settled.
std::unique_ptr<Workload> make_task_job(const ApplicationParts& parts, Message job);

}  // namespace heddle
