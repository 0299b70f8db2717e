#pragma once

#include "policies/config/keys/key.h"

// Who may do what.
namespace heddle::keys {

inline constexpr Section kAccessSection{.name = "access"};
inline constexpr FlagKey kAclsEnabled{
    .name = "yarn.acl.enable",
    .by_default = false,
    .meaning =
        "Enforces the CapacityScheduler's ACLs, and limits who may kill another's application or "
        "read its logs. The FairScheduler checks submissions regardless"};
inline constexpr TextKey kAdminAcl{
    .name = "yarn.admin.acl",
    .by_default = "*",
    .meaning = "The cluster's administrators, besides the account that runs the manager"};
inline constexpr ListKey kProxyUsers{.name = "hadoop.proxyuser.*.users",
                                     .default_text = "nobody",
                                     .meaning = "The users that this user may act as"};
inline constexpr ListKey kProxyGroups{.name = "hadoop.proxyuser.*.groups",
                                      .default_text = "nobody",
                                      .meaning = "The groups whose members this user may act as"};
inline constexpr ListKey kProxyHosts{
    .name = "hadoop.proxyuser.*.hosts",
    .default_text = "none",
    .meaning =
        "From where: `*`, `localhost`, host names, addresses or CIDR blocks. Names are resolved at "
        "start and at each reload"};
inline constexpr ListKey kManagerProxyUsers{.name = "yarn.resourcemanager.proxyuser.*.users",
                                            .meaning = "Wins over its `hadoop.proxyuser` key"};
inline constexpr ListKey kManagerProxyGroups{.name = "yarn.resourcemanager.proxyuser.*.groups",
                                             .meaning = "Wins over its `hadoop.proxyuser` key"};
inline constexpr ListKey kManagerProxyHosts{.name = "yarn.resourcemanager.proxyuser.*.hosts",
                                            .meaning = "Wins over its `hadoop.proxyuser` key"};
inline constexpr TextKey kStaticGroups{
    .name = "hadoop.user.group.static.mapping.overrides",
    .by_default = "dr.who=;",
    .meaning = "Groups that replace the operating system's: `ana=ops,dev;bo=`"};
inline constexpr DurationKey kGroupsCacheTime{
    .name = "hadoop.security.groups.cache.secs",
    .by_default = 5min,
    .unit = 1s,
    .range = {.least = 0},
    .meaning = "How long the operating system's answer about a user is kept"};
inline constexpr DurationKey kNoGroupsCacheTime{
    .name = "hadoop.security.groups.negative-cache.secs",
    .by_default = 30s,
    .unit = 1s,
    .meaning = "The same for a user that it does not know"};

}  // namespace heddle::keys
