#pragma once

#include <memory>

#include "actors/manager/application/workload.h"

namespace heddle {

// A job of `heddle run`, for which the application is the master itself. TaskJob decides.
std::unique_ptr<Workload> task_workload(const ApplicationParts& parts);

}  // namespace heddle
