#pragma once

#include <filesystem>

#include "actors/agent/machine_settings.h"

// The settings of what only some containers need. These throw InputError, naming the key.
namespace heddle {

class Properties;

AuxiliarySettings read_auxiliary_settings(const Properties& site);
AggregationSettings read_aggregation_settings(const Properties& site);
GpuSettings read_gpu_settings(const Properties& site);
ImageSettings read_image_settings(const Properties& site,
                                  const std::filesystem::path& configuration_folder);

bool names_linux_executor(const Properties& site);

}  // namespace heddle
