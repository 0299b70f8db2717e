#pragma once

#include <string_view>
#include <vector>

#include "actors/agent/machine_metrics.h"

namespace heddle {

// The GPUs in what `nvidia-smi -x -q` prints.
std::vector<Gpu> parse_gpu_report(std::string_view xml);

}  // namespace heddle
