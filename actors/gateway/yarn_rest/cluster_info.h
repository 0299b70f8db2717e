#pragma once

#include "actors/net/http/web_request.h"

namespace heddle {

struct ClusterInfo {
  int64_t started_ms = 0;
  bool standby = false;
  std::string election;  // Empty without HA.
};

// The answer at /ws/v1/cluster/info, by which YARN's REST clients find the leader.
WebReply cluster_info_reply(const ClusterInfo& info);

}  // namespace heddle
