#pragma once

#include "policies/config/keys/daemon_keys.h"
#include "policies/config/keys/key.h"

namespace heddle::keys {

inline constexpr Section kGpuSection{.name = "gpus", .prefix = kNodeManagerPrefix};
inline constexpr ListKey kResourcePlugins{
    .name = "yarn.nodemanager.resource-plugins",
    .form = Form::names,
    .meaning = "With `yarn.io/gpu` in it, GPUs are detected, watched and isolated"};
inline constexpr ListKey kAllowedGpus{
    .name = "yarn.nodemanager.resource-plugins.gpu.allowed-gpu-devices",
    .by_default = "auto",
    .meaning = "Those that containers may have: all, or a list of `INDEX:MINOR`"};
inline constexpr TextKey kGpuDiscovery{
    .name = "yarn.nodemanager.resource-plugins.gpu.path-to-discovery-executables",
    .by_default = "nvidia-smi",
    .meaning = "That program, or its folder"};
inline constexpr DurationKey kGpuInterval{.name = "heddle.agent.gpu.interval-ms",
                                          .by_default = 15s,
                                          .range = {.least = 10, .most = kDayMs},
                                          .meaning = "Between its runs"};

}  // namespace heddle::keys
