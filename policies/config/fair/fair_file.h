#pragma once

#include "policies/config/files/settings.h"
#include "policies/config/files/xml_file.h"
#include "policies/model/queue_plan.h"

namespace heddle {

// Adds the FairScheduler's queues, limits and placement rules to a plan that has its types and
// allocation bounds.
void read_allocations(Settings& settings, const XmlElement& allocations, QueuePlan& plan);

// From a <queuePlacementPolicy>, or from yarn-site.xml's keys if `policy` is null.
std::vector<MappingRule> read_placement_policy(Settings& settings, const XmlElement* policy);

}  // namespace heddle
