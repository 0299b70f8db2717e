#pragma once

#include "actors/metrics/cluster_views.h"
#include "actors/metrics/use_history.h"

namespace heddle {

// A wire::ClusterUse.
Message present_use(const ClusterViews& views, int64_t scheduler_backlog);

// A wire::Findings.
Message answer_query(const ClusterViews& views, const UseHistory& history,
                     int64_t scheduler_backlog, wire::Query::Reader query);

}  // namespace heddle
