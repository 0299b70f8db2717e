#pragma once

#include "actors/agent/usage_monitor.h"

namespace heddle {

// The wire::MachineSample that an agent believes under a usage fault, in place of the real one.
Message fake_usage(wire::Fault::Reader fault, wire::MachineSample::Reader real,
                   const ContainerRecords& containers);

}  // namespace heddle
