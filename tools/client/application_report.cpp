#include "tools/client/application_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "actors/runtime/wire_values.h"
#include "messages/application_states.h"
#include "tools/cli/table.h"
#include "tools/client/report_text.h"

namespace heddle {
namespace {

bool is_complete(wire::ContainerReport::Reader container) {
  return container.getState() == wire::ContainerState::COMPLETE;
}

Json container_json(ApplicationId application, wire::ContainerReport::Reader container) {
  return {{"id", name_of(application, container)},
          {"index", container.getTaskIndex()},
          {"attempt", container.getAttempt() == 0 ? Json() : Json(container.getAttempt())},
          {"master", container.getMaster()},
          {"node", view(container.getNode())},
          {"state", state_name(container.getState())},
          {"execution_type", state_name(container.getExecution())},
          {"exit_status", is_complete(container) ? Json(container.getExitStatus()) : Json()},
          {"diagnostics", view(container.getDiagnostics())},
          {"resources", amounts_json(container.getResources())},
          {"started_ms", time_json(container.getStartedAt())},
          {"finished_ms", time_json(container.getFinishedAt())}};
}

Json view_json(wire::ApplicationView::Reader cluster) {
  return {{"nodes", cluster.getNodes()},
          {"capacity", amounts_json(cluster.getCapacity())},
          {"user_limit", amounts_json(cluster.getUserLimit())}};
}

Json preempted_json(wire::Preempted::Reader preempted) {
  return {{"resources", amounts_json(preempted.getResources())},
          {"resource_seconds", amounts_json(preempted.getResourceSeconds())},
          {"master_containers", preempted.getMasterContainers()},
          {"other_containers", preempted.getOtherContainers()}};
}

Json attempt_json(ApplicationId application, wire::AttemptReport::Reader attempt) {
  const ContainerId master{attempt.getMasterContainer()};
  return {
      {"id", attempt_name(application, attempt.getNumber())},
      {"state", state_name(attempt.getState())},
      {"master",
       master.value == 0 ? Json() : Json(container_name(application, master, attempt.getNumber()))},
      {"tracking_url", view(attempt.getTrackingUrl())},
      {"diagnostics", view(attempt.getDiagnostics())},
      {"preempted", preempted_json(attempt.getPreempted())},
      {"started_ms", time_json(attempt.getStartedAt())},
      {"finished_ms", time_json(attempt.getFinishedAt())}};
}

std::string preempted_text(wire::Preempted::Reader preempted) {
  const int64_t masters = preempted.getMasterContainers();
  const int64_t others = preempted.getOtherContainers();
  if (masters + others == 0) return "nothing";
  std::string text = fmt::format("{} master and {} other containers, of {} in all; lost", masters,
                                 others, describe(from_wire(preempted.getResources())));
  const char* separator = " ";
  for (const auto& [type, seconds] : from_wire(preempted.getResourceSeconds())) {
    if (seconds == 0 && type != kMemoryName) continue;
    text += fmt::format("{}{} {}-seconds", std::exchange(separator, ", "), seconds, type);
  }
  return text;
}

Table facts_table(wire::ApplicationReport::Reader report) {
  const auto summary = report.getSummary();
  Table facts;
  facts.add({"Application", to_string(from_wire(summary.getId()))});
  facts.add({"Name", summary.getName()});
  facts.add({"User", summary.getUser()});
  facts.add({"Queue", summary.getQueue()});
  facts.add({"Priority", std::to_string(summary.getPriority())});
  facts.add({"State", state_name(summary.getState())});
  if (has_ended(report)) facts.add({"Final status", state_name(summary.getFinalStatus())});
  facts.add({"Submitted", time_text(summary.getSubmittedAt())});
  facts.add({"Elapsed", elapsed_text(summary.getSubmittedAt(), summary.getFinishedAt())});
  if (summary.getHidden()) {
    facts.add({"Diagnostics", report.getDiagnostics()});  // They say who may see the rest.
    return facts;
  }
  if (summary.hasAttempt()) {
    facts.add({"Type", summary.getType()});
    facts.add({"Holds",
               fmt::format("{} in {} containers", describe(from_wire(summary.getUsage().getHeld())),
                           summary.getUsage().getContainers())});
  } else {
    facts.add({"Tasks",
               fmt::format("{}: {} waiting, {} running, {} succeeded, {} failed",
                           summary.getTasks(), report.getTasksWaiting(), report.getTasksRunning(),
                           report.getTasksSucceeded(), report.getTasksFailed())});
  }
  if (report.hasView()) {
    const auto cluster = report.getView();
    facts.add({"View", fmt::format("{} node{} with {}", cluster.getNodes(),
                                   cluster.getNodes() == 1 ? "" : "s",
                                   describe(from_wire(cluster.getCapacity())))});
    facts.add({"User limit", describe(from_wire(cluster.getUserLimit()))});
    facts.add({"Headroom", describe(from_wire(cluster.getHeadroom()))});
  } else if (!has_ended(report)) {
    facts.add({"Headroom", "unknown: the scheduler did not answer in time"});
  }
  facts.add({"Preempted", preempted_text(report.getPreempted())});
  if (report.getDiagnostics().size() > 0) facts.add({"Diagnostics", report.getDiagnostics()});
  return facts;
}

Table attempts_table(wire::ApplicationReport::Reader report) {
  Table table({"ATTEMPT", "STATE", "MASTER ON", "TIME", "PREEMPTED", "DIAGNOSTICS"});
  for (const auto attempt : report.getAttempts()) {
    table.add({std::to_string(attempt.getNumber()), state_name(attempt.getState()),
               attempt.hasMasterNode() ? attempt.getMasterNode().cStr() : "-",
               elapsed_text(attempt.getStartedAt(), attempt.getFinishedAt()),
               preempted_text(attempt.getPreempted()), attempt.getDiagnostics()});
  }
  return table;
}

Table containers_table(wire::ApplicationReport::Reader report) {
  const ApplicationId id = from_wire(report.getSummary().getId());
  Table table(
      {"TASK", "CONTAINER", "NODE", "STATE", "TYPE", "SIZE", "TIME", "EXIT", "DIAGNOSTICS"});
  for (const auto container : containers_by_task(report)) {
    table.add(
        {fmt::format("{}{}", container.getTaskIndex(), container.getMaster() ? " (master)" : ""),
         name_of(id, container), container.getNode(), state_name(container.getState()),
         state_name(container.getExecution()), amounts_text(container.getResources()),
         elapsed_text(container.getStartedAt(), container.getFinishedAt()),
         is_complete(container) ? std::to_string(container.getExitStatus()) : "-",
         container.getDiagnostics()});
  }
  return table;
}

}  // namespace

bool has_ended(wire::ApplicationReport::Reader report) { return has_ended(report.getSummary()); }

std::string name_of(ApplicationId application, wire::ContainerReport::Reader container) {
  return container_name(application, {container.getId()}, std::max(container.getAttempt(), 1U));
}

Message fetch_report(ManagerClient& client, ApplicationId id, bool with_view) {
  return client.call([&](wire::Request::Builder request) {
    to_wire(id, request.initStatus().initApplication());
    request.getStatus().setWithView(with_view);
  });
}

std::vector<wire::ContainerReport::Reader> containers_by_task(
    wire::ApplicationReport::Reader report) {
  std::vector<wire::ContainerReport::Reader> containers;
  for (const auto container : report.getContainers()) containers.push_back(container);
  std::ranges::sort(containers, {}, [](const auto& container) {
    return std::pair(container.getTaskIndex(), container.getId());
  });
  return containers;
}

Json summary_json(wire::ApplicationSummary::Reader summary) {
  return {{"id", to_string(from_wire(summary.getId()))},
          {"name", view(summary.getName())},
          {"type", summary.hasType() ? Json(view(summary.getType())) : Json()},
          {"user", view(summary.getUser())},
          {"queue", view(summary.getQueue())},
          {"state", state_name(summary.getState())},
          {"final_status", state_name(summary.getFinalStatus())},
          {"priority", summary.getPriority()},
          {"tasks", summary.getTasks()},
          {"submitted_ms", time_json(summary.getSubmittedAt())},
          {"finished_ms", time_json(summary.getFinishedAt())}};
}

Json report_json(wire::ApplicationReport::Reader report) {
  Json json = summary_json(report.getSummary());
  json["diagnostics"] = view(report.getDiagnostics());
  json["task_counts"] = {{"waiting", report.getTasksWaiting()},
                         {"running", report.getTasksRunning()},
                         {"succeeded", report.getTasksSucceeded()},
                         {"failed", report.getTasksFailed()}};
  // An ended application has no headroom; a live one's is unknown while the scheduler is stalled.
  json["headroom"] =
      report.hasView() || has_ended(report) ? amounts_json(report.getView().getHeadroom()) : Json();
  json["view"] = report.hasView() ? view_json(report.getView()) : Json();
  json["preempted"] = preempted_json(report.getPreempted());
  const ApplicationId id = from_wire(report.getSummary().getId());
  Json& attempts = json["attempts"] = Json::array();
  for (const auto each : report.getAttempts()) attempts.push_back(attempt_json(id, each));
  Json& containers = json["containers"] = Json::array();
  for (const auto each : containers_by_task(report)) containers.push_back(container_json(id, each));
  return json;
}

std::string report_text(wire::ApplicationReport::Reader report) {
  std::string facts = facts_table(report).to_string();
  if (report.hasAttempts()) facts += '\n' + attempts_table(report).to_string();
  if (report.getContainers().size() == 0) return facts;
  return facts + '\n' + containers_table(report).to_string();
}

}  // namespace heddle
