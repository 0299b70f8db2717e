#pragma once

#include "policies/config/keys/key.h"

// Where the manager listens, whom it trusts, and how the daemons and the commands run.
namespace heddle::keys {

// How the names of each daemon's keys begin.
inline constexpr std::string_view kResourceManagerPrefix = "yarn.resourcemanager.";
inline constexpr std::string_view kNodeManagerPrefix = "yarn.nodemanager.";
inline constexpr std::string_view kWebProxyPrefix = "yarn.web-proxy.";
inline constexpr std::string_view kHeddlePrefix = "heddle.";
inline constexpr std::string_view kManagerPrefix = "heddle.manager.";
inline constexpr std::string_view kAgentPrefix = "heddle.agent.";

inline constexpr Section kAddressesSection{.name = "addresses"};
inline constexpr TextKey kManagerHost{.name = "yarn.resourcemanager.hostname",
                                      .by_default = "127.0.0.1",
                                      .form = Form::host,
                                      .per_manager = PerManager::required,
                                      .meaning = "The HOST in the defaults below"};
inline constexpr TextKey kHadoopClientAddress{.name = "yarn.resourcemanager.address",
                                              .form = Form::address,
                                              .port = 8032,
                                              .per_manager = PerManager::required,
                                              .meaning = "Where Hadoop's clients connect"};
inline constexpr TextKey kMasterAddress{.name = "yarn.resourcemanager.scheduler.address",
                                        .form = Form::address,
                                        .port = 8030,
                                        .per_manager = PerManager::required,
                                        .meaning = "Where masters connect"};
inline constexpr TextKey kTrackerAddress{.name = "yarn.resourcemanager.resource-tracker.address",
                                         .form = Form::address,
                                         .port = 8031,
                                         .per_manager = PerManager::required,
                                         .meaning = "Where stock NodeManagers connect"};
inline constexpr TextKey kHadoopAdminAddress{.name = "yarn.resourcemanager.admin.address",
                                             .form = Form::address,
                                             .port = 8033,
                                             .per_manager = PerManager::required,
                                             .meaning = "Where `yarn rmadmin` connects"};
inline constexpr TextKey kWebAddress{.name = "yarn.resourcemanager.webapp.address",
                                     .form = Form::address,
                                     .port = 8088,
                                     .per_manager = PerManager::required,
                                     .meaning = "HTTP, with `/metrics`"};
inline constexpr TextKey kClientAddress{.name = "heddle.manager.client-address",
                                        .form = Form::address,
                                        .port = 8035,
                                        .per_manager = PerManager::required,
                                        .meaning = "Where commands connect"};
inline constexpr TextKey kAgentAddress{.name = "heddle.manager.agent-address",
                                       .form = Form::address,
                                       .port = 8036,
                                       .per_manager = PerManager::required,
                                       .meaning = "Where agents connect"};
inline constexpr TextKey kManagerBindHost{.name = "yarn.resourcemanager.bind-host",
                                          .form = Form::host,
                                          .per_manager = PerManager::optional,
                                          .meaning = "The manager listens on this host instead"};
inline constexpr ListKey kTrustedNetworks{
    .name = "heddle.trusted-networks",
    .default_text = "loopback",
    .form = Form::address_blocks,
    .meaning = "CIDR blocks that may connect without proving who they are"};
inline constexpr ListKey kNodeAccounts{
    .name = "heddle.manager.node-accounts",
    .by_default = "yarn",
    .form = Form::accounts,
    .empty_list = EmptyList::comma,
    .meaning =
        "Beside root and the manager's own, the accounts that may join as nodes from the manager's "
        "machine without a certificate. A lone `,` is nobody"};
inline constexpr ListKey kManagerAccounts{
    .name = "heddle.agent.manager-accounts",
    .by_default = "heddle,yarn",
    .form = Form::accounts,
    .meaning =
        "Beside root, the agent's own and the owner of `heddle.manager.state-dir`, the accounts "
        "whose manager an agent joins without certificates"};
inline constexpr TextKey kTlsFolder{
    .name = "heddle.tls.dir",
    .per_manager = PerManager::optional,
    .meaning =
        "This machine's [certificates](../guides/security.md#make-the-certificates), which an "
        "agent's link needs off loopback. Agents read it too"};

inline constexpr Section kWebSection{.name = "web"};
inline constexpr ListKey kWebHostNames{
    .name = "heddle.web.host-names",
    .form = Form::names,
    .meaning =
        "More [names](security.md#browsers) under which a web address may be reached; "
        "`*.example.com` covers a domain"};
inline constexpr ListKey kProxyNetworks{
    .name = "heddle.web.proxy-networks",
    .form = Form::address_blocks,
    .meaning =
        "CIDR blocks from which `/proxy` may fetch, beside a master's node and its submitter"};
inline constexpr DurationKey kProxyTimeout{.name = "yarn.resourcemanager.proxy.connection.timeout",
                                           .by_default = 1min,
                                           .range = {.above = 0, .below_one = "1d"},
                                           .meaning = "How long `/proxy` waits for a master"};
inline constexpr TextKey kSeparateProxyAddress{
    .name = "yarn.web-proxy.address",
    .default_text = "none",
    .form = Form::address,
    .port = 9099,
    .meaning = "A separate proxy of Hadoop's, which tracking URLs then name"};
inline constexpr TextKey kStaticWebUser{.name = "hadoop.http.staticuser.user",
                                        .by_default = "dr.who",
                                        .meaning =
                                            "The user of a web request from another machine that "
                                            "names none, or from outside the trusted networks"};
inline constexpr FlagKey kFilterListsByUser{
    .name = "yarn.webapp.filter-entity-list-by-user",
    .by_default = false,
    .meaning =
        "With `yarn.acl.enable`, lists leave out the applications that the caller may not view. A "
        "reload applies it"};
inline constexpr FlagKey kRestSubmissions{
    .name = "yarn.webapp.enable-rest-app-submissions",
    .by_default = true,
    .meaning = "False refuses submissions through the REST API"};

inline constexpr Section kDaemonsSection{.name = "daemons"};
inline constexpr TextKey kStateFolder{.name = "heddle.manager.state-dir",
                                      .by_default = "/var/lib/heddle/manager",
                                      .per_manager = PerManager::optional,
                                      .meaning = "The store's folder"};
inline constexpr IntegerKey kManagerThreads{.name = "heddle.manager.threads",
                                            .default_text = "the cores, from 2 to 8",
                                            .range = {.least = 1, .most = 64},
                                            .meaning = "For actors"};
inline constexpr IntegerKey kIoThreads{.name = "heddle.manager.io-threads",
                                       .by_default = 2,
                                       .range = {.least = 1, .most = 64},
                                       .meaning = "For connections"};
inline constexpr DurationKey kRecoveryWait{
    .name = "heddle.manager.recovery-wait-ms",
    .by_default = 30s,
    .range = {.above = 0},
    .meaning =
        "After a restart, how long known nodes are waited for. For stock nodes the default "
        "outlasts their sleeps: it is the retry interval and 30 s, or with HA 1.5 times the "
        "longest failover sleep and 20 s for each manager, so 130 s for two"};
inline constexpr DurationKey kLeastRecoveryWait{
    .name = "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms",
    .by_default = 0ms,
    .range = {.least = 0, .clamp = Clamp::low},
    .meaning = "The least that the key above defaults to"};
inline constexpr DurationKey kConnectRetryInterval{
    .name = "yarn.resourcemanager.connect.retry-interval.ms",
    .by_default = 30s,
    .range = {.least = 0, .clamp = Clamp::low},
    .meaning = "A stock node's sleep between tries to reach a manager"};
inline constexpr DurationKey kFailoverSleep{.name = "yarn.client.failover-sleep-max-ms",
                                            .default_text = "the key above",
                                            .range = {.least = 0, .clamp = Clamp::low},
                                            .meaning = "The longest such sleep with HA"};
inline constexpr DurationKey kHeartbeatInterval{
    .name = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms",
    .by_default = 1s,
    .range = {.above = 0, .below_one = ""},
    .meaning = "Between an agent's heartbeats"};
inline constexpr DurationKey kNodeExpiry{.name = "yarn.nm.liveness-monitor.expiry-interval-ms",
                                         .by_default = 10min,
                                         .range = {.above = 0},
                                         .meaning = "A node that is silent this long is lost"};
inline constexpr IntegerKey kMaxCompletedApplications{
    .name = "yarn.resourcemanager.max-completed-applications",
    .by_default = 1000,
    .range = {.least = 0},
    .meaning = "Finished applications that are kept"};
inline constexpr IntegerKey kConnectMaxWaitMs{
    .name = "yarn.resourcemanager.connect.max-wait.ms",
    .by_default = 60'000,
    .meaning = "How long a command waits for a manager that went away; -1 is for ever"};
inline constexpr FlagKey kLogAggregation{
    .name = "yarn.log-aggregation-enable",
    .by_default = false,
    .meaning =
        "Agents [upload logs](bridge.md#log-aggregation), and reports give the status of that"};
inline constexpr DurationKey kLogAggregationTimeout{
    .name = "yarn.log-aggregation-status.time-out.ms",
    .by_default = 10min,
    .range = {.least = 0, .below_one = ""},
    .meaning =
        "That status is `TIME_OUT` if a node has not finished this long after the application's "
        "end"};
inline constexpr TextKey kDefaultFileSystem{
    .name = "fs.defaultFS",
    .by_default = "file:",
    .form = Form::unexpanded,
    .meaning = "Where an agent looks for a container's resource that names no file system"};
inline constexpr FlagKey kFaultsEnabled{
    .name = "heddle.faults.enabled",
    .by_default = false,
    .meaning =
        "Allows [`heddle fault`](faults.md); an agent obeys faults only if its own is true too"};
inline constexpr TextKey kLogLevel{.name = "heddle.log.level",
                                   .by_default = "info",
                                   .words = "debug info warning warn error",
                                   .meaning = "The least that is logged"};
inline constexpr TextKey kLogFormat{
    .name = "heddle.log.format",
    .by_default = "text",
    .words = "text json",
    .meaning = "The [form](../guides/monitoring.md#read-the-daemons-logs) of each line"};

}  // namespace heddle::keys
