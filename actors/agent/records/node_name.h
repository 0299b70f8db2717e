#pragma once

#include <string>

#include "actors/agent/machine_settings.h"

namespace heddle {

// The name that the host's address leads back to, as a NodeManager finds it. It is `host` itself
// if there is none, or only one for loopback. It may wait for DNS.
std::string canonical_host_name(const std::string& host);

// The host of a node whose keys name none: the one that its records are under, since a new name
// would lose its containers, its labels and its certificate; else the machine's canonical name.
// Throws InputError if the records cannot be read.
std::string choose_node_host(const MachineSettings& settings);

}  // namespace heddle
