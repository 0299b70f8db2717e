#pragma once

#include "policies/config/configuration.h"

// What a configuration does to a fixed set of users and jobs, as text to compare.
namespace heddle {

// The answers to submissions, administrators, proxies and nodes.
std::string admission_record(const Configuration& configuration);
// Every grant and preemption of a seeded workload that keeps six nodes busy.
std::string scheduling_record(const Configuration& configuration);

}  // namespace heddle
