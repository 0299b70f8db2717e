#pragma once

#include "actors/simulation/workload.h"

// The job and node files of Hadoop's Scheduler Load Simulator: JSON objects, one after another.
// Every fault is an InputError that names the file and the line.
namespace heddle {

bool is_sls_file(std::string_view text);
Trace parse_sls_jobs(const std::string& name, std::string_view text);
NodeFile parse_sls_nodes(const std::string& name, std::string_view text,
                         const NamedResources& unstated);

}  // namespace heddle
