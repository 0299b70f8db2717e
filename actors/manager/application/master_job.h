#pragma once

#include "actors/manager/application/workload.h"

namespace heddle {

// What an application that has a master starts from. The first two are null once it is settled.
struct MasterJobRecords {
  Message job;   // A wire::Job, whose one group is the master's container.
  Message spec;  // A wire::MasterSpec.
  std::vector<Message> earlier_attempts;
};

// An application of YARN's kind: its attempts, each with a master that asks for the rest.
std::unique_ptr<Workload> make_master_job(const ApplicationParts& parts, MasterJobRecords records);

}  // namespace heddle
