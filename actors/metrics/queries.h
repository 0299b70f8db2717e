#pragma once

#include <span>

#include "actors/metrics/cluster_views.h"
#include "actors/metrics/use_history.h"
#include "messages/internal/queries.capnp.h"
#include "messages/message.h"

namespace heddle {

// A wire::ClusterUse.
Message present_use(const ClusterViews& views, int64_t scheduler_backlog);

// A wire::Findings.
Message answer_query(const ClusterViews& views, const UseHistory& history,
                     int64_t scheduler_backlog, wire::Query::Reader query);
// A wire::Reply.
Message answer_query(const ClusterViews& views, wire::ApplicationQuery::Reader query);

// A wire::Findings with a selection from these items, which are in their natural order.
Message page_of(wire::Selection::Reader selection,
                std::span<const wire::ApplicationSummary::Reader> applications);
Message page_of(wire::Selection::Reader selection, std::span<const wire::Event::Reader> events);

}  // namespace heddle
