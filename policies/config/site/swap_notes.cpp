#include "policies/config/site/swap_notes.h"

#include <fmt/core.h>

#include "policies/model/access_rules.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

struct SwapNote {
  std::string_view key;
  std::string_view unaffected;  // A value, or the end of a class's name, that loses nothing.
  std::string_view text;
};

constexpr std::string_view kNoTimeline =
    "Heddle publishes nothing to the timeline service, so its history will lack applications and "
    "containers, and version 2's collectors do not work; masters may still write to version 1";
constexpr std::string_view kOwnOpportunism =
    "Heddle grants opportunistic containers only on its agents, once "
    "yarn.nodemanager.overallocation.general-utilization-threshold is set";

constexpr SwapNote kSwapNotes[] = {
    {"yarn.resourcemanager.recovery.enabled", "false",
     "Heddle does not read YARN's state store, so running applications and the history do not "
     "carry over; let the applications end before a swap"},
    {"yarn.resourcemanager.work-preserving-recovery.enabled", "true",
     "stock NodeManagers then stop all their containers whenever they register again, at a swap "
     "and at each restart of the manager; set it to true, and restart them first"},
    {"yarn.scheduler.configuration.store.class", "file",
     "Heddle reads queues only from files, so queue edits stored by YARN are lost; before a swap, "
     "save what YARN's /ws/v1/cluster/scheduler-conf shows as capacity-scheduler.xml"},
    {"yarn.resourcemanager.configuration.provider-class", "LocalConfigurationProvider",
     "Heddle reads only this folder; copy the provider's files into it"},
    {"yarn.node-labels.enabled", "false",
     "Heddle does not read the labels stored by YARN; list them before a swap, and give them again "
     "with `yarn rmadmin -addToClusterNodeLabels` and `-replaceLabelsOnNode`"},
    {"yarn.resourcemanager.node-labels.provider", "",
     "Heddle runs no provider of labels; use `yarn rmadmin -replaceLabelsOnNode`"},
    {"yarn.nodemanager.node-attributes.provider", "", "Heddle has no node attributes"},
    {"yarn.timeline-service.enabled", "false", kNoTimeline},
    {"yarn.system-metrics-publisher.enabled", "false", kNoTimeline},
    {"yarn.resourcemanager.system-metrics-publisher.enabled", "false", kNoTimeline},
    {"yarn.federation.enabled", "false", "Heddle cannot be part of a federation"},
    {"yarn.resourcemanager.resource-profiles.enabled", "false",
     "Heddle has no resource profiles; applications must ask for amounts"},
    {"yarn.resourcemanager.placement-constraints.handler", "disabled",
     "Heddle has no placement constraints, so applications that need them cannot run"},
    {"yarn.resourcemanager.opportunistic-container-allocation.enabled", "false", kOwnOpportunism},
    {"yarn.nodemanager.distributed-scheduling.enabled", "false", kOwnOpportunism},

    {"yarn.log-aggregation-enable", "false",
     "only stock NodeManagers aggregate logs; Heddle's agents keep them on the node, for "
     "yarn.nodemanager.log.retain-seconds"},
    {"yarn.nodemanager.aux-services", "",
     "only stock NodeManagers run auxiliary services; keep the applications that need one off "
     "Heddle's agents with heddle.stock-nodes.application-types or the tag heddle-stock-nodes"},
    {"yarn.nodemanager.runtime.linux.allowed-runtimes", "default",
     "only stock NodeManagers run Docker or runC; tag such applications heddle-stock-nodes"},
    {"yarn.nodemanager.runtime.linux.type", "default",
     "with the LinuxContainerExecutor, Heddle's agents refuse each container that would get it; "
     "leave the key out of their configuration"},
    {"yarn.nodemanager.resource-plugins", "",
     "only stock NodeManagers find and isolate devices; Heddle's agents count what "
     "yarn.nodemanager.resource-type.TYPE says"},
};

bool is_loopback_address(std::string_view address) {
  const size_t end = address.starts_with('[') ? address.find(']') : address.rfind(':');
  const std::string host = lower_case(address.substr(0, end).substr(address.starts_with('[')));
  return address == "::1" || host == "localhost" || block_contains("127.0.0.0/8", host) ||
         block_contains("::1", host);
}

// YARN lets in whoever can reach it; Heddle only its own machine, until it is told otherwise.
void warn_of_untrusted_cluster(Settings& settings) {
  const Properties& properties = settings.properties();
  if (properties.text("heddle.trusted-networks")) return;
  for (const std::string_view prefix :
       {"yarn.resourcemanager.bind-host", "yarn.resourcemanager.hostname",
        "yarn.resourcemanager.address", "yarn.resourcemanager.resource-tracker.address",
        "yarn.resourcemanager.scheduler.address", "yarn.resourcemanager.admin.address",
        "heddle.manager.client-address", "heddle.manager.agent-address"}) {
    for (const auto& [manager_id, address] : properties.with_prefix(prefix)) {
      if (trimmed(address).empty() || is_loopback_address(trimmed(address))) continue;
      // Not through Settings, which would count the key as read and leave its value unchecked.
      return settings.findings().warn(
          {},
          properties.complaint(
              std::string(prefix) + manager_id,
              ", but heddle.trusted-networks is not set, so nodes and clients on other machines "
              "will be refused; list their networks in it, such as 10.0.0.0/8"));
    }
  }
}

}  // namespace

void warn_of_swap(Settings& settings) {
  warn_of_untrusted_cluster(settings);
  for (const SwapNote& note : kSwapNotes) {
    const auto value = settings.text(note.key);
    const bool is_flag = note.unaffected == "true" || note.unaffected == "false";
    if (is_flag && !settings.flag(note.key)) continue;
    if (!value || simple_class_name(*value) == lower_case(note.unaffected)) continue;
    settings.warn(note.key, fmt::format(", but {}", note.text));
  }
}

}  // namespace heddle
