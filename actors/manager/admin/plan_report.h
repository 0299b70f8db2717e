#pragma once

#include "messages/message.h"
#include "policies/forecast/preview.h"

namespace heddle {

// The wire::Reply for a preview, with its lists cut so that it fits in a frame.
Message plan_report(const Preview& preview, const SchedulerSnapshot& snapshot,
                    const ResourceTypes& types, std::vector<std::string> warnings);

}  // namespace heddle
