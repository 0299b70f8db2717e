#pragma once

#include <string>

#include "actors/agent/machine_settings.h"

namespace heddle {

// The name from a reverse lookup of the host's address, as a NodeManager finds it. It is `host`
// itself if there is none, or only one for loopback. It may wait for DNS.
std::string canonical_host_name(const std::string& host);

// The host name for a node that has none configured. It is the one in the node's records, since a
// new name would lose its containers, its labels and its certificate; else the machine's canonical
// name. Throws InputError if the records cannot be read.
std::string choose_node_host(const MachineSettings& settings);

}  // namespace heddle
