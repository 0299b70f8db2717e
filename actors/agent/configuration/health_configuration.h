#pragma once

#include "actors/agent/machine_settings.h"

namespace heddle {

class Properties;

// From YARN's disk-health-checker and health-checker keys. Throws InputError, naming the key.
HealthSettings read_health_settings(const Properties& site);

}  // namespace heddle
