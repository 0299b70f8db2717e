#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "actors/manager/admin/fault_requests.h"
#include "actors/runtime/faults/fault_rules.h"
#include "policies/config/keys/daemon_keys.h"
#include "tools/cli/json_output.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"

namespace heddle {
namespace {

wire::FaultKind fault_kind_argument(const std::string& typed) {
  std::string known;
  for (uint16_t number = 0; number <= static_cast<uint16_t>(kLastFaultKind); ++number) {
    const auto kind = static_cast<wire::FaultKind>(number);
    if (to_string(kind) == typed) return kind;
    known.append(known.empty() ? "" : ", ").append(to_string(kind));
  }
  throw UsageError(fmt::format("'{}' is not a kind of fault; the kinds are {}", typed, known));
}

wire::LinkDirection direction_argument(const std::optional<std::string>& typed) {
  if (!typed) return wire::LinkDirection::BOTH;
  if (typed == "agent") return wire::LinkDirection::TO_AGENT;
  if (typed == "manager") return wire::LinkDirection::TO_MANAGER;
  throw UsageError(fmt::format("--toward takes agent or manager, not '{}'", *typed));
}

double probability_argument(const std::optional<std::string>& typed) {
  double probability = 1;
  if (typed && !(absl::SimpleAtod(*typed, &probability) && probability > 0 && probability <= 1)) {
    throw UsageError(
        fmt::format("--probability takes a number above 0 and up to 1, not '{}'", *typed));
  }
  return probability;
}

int call_and_show_faults(const Arguments& arguments, const ManagerClient::Fill& fill,
                         std::string_view title = "") {
  const Message reply = ManagerClient(client_settings(arguments).manager).call(fill);
  Json list = Json::array();
  Table table({"ID", "KIND", "TARGET", "LEFT", "USER", "DETAILS"});
  for (const auto fault : reply.as<wire::Reply>().getFaults()) {
    const double seconds_left = std::max(0.0, to_seconds(Duration(fault.getDurationMicros())));
    const std::string kind(to_string(fault.getKind()));
    list.push_back({{"id", fault.getId()},
                    {"kind", kind},
                    {"target", view(fault.getTarget())},
                    {"seconds_left", seconds_left},
                    {"user", view(fault.getUser())},
                    {"details", particulars_of(fault)}});
    table.add({std::to_string(fault.getId()), kind, fault.getTarget(),
               fmt::format("{:.1f}s", seconds_left), fault.getUser(), particulars_of(fault)});
  }
  arguments.json() ? print_json({{"faults", list}}) : print(std::string(title) + table.to_string());
  return kExitDone;
}

int add_fault(const Arguments& arguments) {
  const wire::FaultKind kind = fault_kind_argument(arguments.text("KIND").value());
  const auto span = arguments.seconds("--for");
  if (!span && lasts(kind)) throw UsageError("say how long the fault lasts, with --for SECONDS");
  const auto percent = [&](std::string_view option) {
    return static_cast<int32_t>(arguments.integer(option, 0, 1000).value_or(-1));
  };
  const Message fault = Message::make<wire::Fault>([&](wire::Fault::Builder out) {
    out.setKind(kind);
    out.setTarget(arguments.text("TARGET").value());
    out.setDurationMicros(span.value_or(Duration(1)).count());
    out.setSender(arguments.text("--from").value_or(""));
    out.setMessageType(arguments.text("--type").value_or(""));
    out.setProbability(probability_argument(arguments.text("--probability")));
    out.setDelayMicros(arguments.seconds("--by").value_or(Duration{}).count());
    out.setDirection(direction_argument(arguments.text("--toward")));
    out.setMemoryPercent(percent("--memory"));
    out.setCpuPercent(percent("--cpu"));
  });
  return call_and_show_faults(arguments,
                              [&](auto request) { request.setAddFault(fault.as<wire::Fault>()); });
}

int list_faults(const Arguments& arguments) {
  return call_and_show_faults(arguments, [](auto request) { request.setListFaults(); });
}

int clear_faults(const Arguments& arguments) {
  return call_and_show_faults(
      arguments, [](auto request) { request.setClearFaults(); }, "Cleared:\n");
}

const Registration kFaultAdd(
    {.name = "fault add",
     .summary = fmt::format("Inject a fault into the cluster, if {} allows it",
                            keys::kFaultsEnabled),
     .group_summary = "Inject, list or clear faults, to test how the cluster bears them",
     .options = {{.name = "KIND",
                  .help = "crash, stall, drop, delay, repeat, cut, usage, fail or kill",
                  .required = true},
                 {.name = "TARGET",
                  .help = "A kind of actor, or one: scheduler, queue:root.etl. link:NODE for cut, "
                          "agent:NODE for usage, store for fail, manager or agent:NODE for kill",
                  .required = true},
                 {"--for", "SECONDS", "How long it lasts; crash and kill need none"},
                 {"--from", "SENDER", "Only messages from this kind of actor, or this one"},
                 {"--type", "TYPE", "Only messages of this type, such as NodeUpdate"},
                 {"--probability", "P", "Only this share of the messages, or of the commits"},
                 {"--by", "SECONDS", "How late a delayed message is, or a repeated one's copy"},
                 {"--toward", "END", "Cut only what goes to the agent, or to the manager"},
                 {"--memory", "PERCENT", "How much of its memory each container seems to use"},
                 {"--cpu", "PERCENT", "How much of its vcores each container seems to use"}},
     .prints_data = true,
     .run = add_fault});
const Registration kFaultList({.name = "fault list",
                               .summary = "List the faults in force",
                               .prints_data = true,
                               .run = list_faults});
const Registration kFaultClear({.name = "fault clear",
                                .summary = "Lift every fault, and list those lifted",
                                .prints_data = true,
                                .run = clear_faults});

}  // namespace
}  // namespace heddle
