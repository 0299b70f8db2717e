#pragma once

#include "messages/public/client.capnp.h"
#include "policies/model/ids.h"
#include "tools/cli/json_output.h"
#include "tools/client/manager_client.h"

namespace heddle {

bool has_ended(wire::ApplicationReport::Reader report);
std::string name_of(ApplicationId application, wire::ContainerReport::Reader container);

// A wire::Reply that holds the whole report.
Message fetch_report(ManagerClient& client, ApplicationId id, bool with_view);

// By task, and within a task in the order in which they ran.
std::vector<wire::ContainerReport::Reader> containers_by_task(
    wire::ApplicationReport::Reader report);

Json summary_json(wire::ApplicationSummary::Reader summary);
Json report_json(wire::ApplicationReport::Reader report);
std::string report_text(wire::ApplicationReport::Reader report);

}  // namespace heddle
