#pragma once

#include "actors/gateway/reports/report_json.h"
#include "messages/public/client.capnp.h"
#include "policies/model/ids.h"
#include "tools/client/manager_client.h"

namespace heddle {

bool has_ended(wire::ApplicationReport::Reader report);

// A wire::Reply that holds the whole report.
Message fetch_report(ManagerClient& client, ApplicationId id, bool with_view);

// By task, and within a task in the order in which they ran.
std::vector<wire::ContainerReport::Reader> containers_by_task(
    wire::ApplicationReport::Reader report);

// What `heddle apps --json` has of an application, into the open object.
void write_summary(ReportJson& json, wire::ApplicationSummary::Reader summary);
void print_report_json(wire::ApplicationReport::Reader report);
std::string report_text(wire::ApplicationReport::Reader report);

}  // namespace heddle
