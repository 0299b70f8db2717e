#pragma once

#include <set>

#include "actors/net/http/web_request.h"
#include "messages/public/client.capnp.h"

namespace heddle {

// YARN's names, all valid in a filter. No application of Heddle's is ever seen in the first three.
inline constexpr std::array kYarnApplicationStates = {
    "NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"};

// The parameters of /ws/v1/cluster/apps. An empty one filters nothing out.
struct RestFilter {
  // Throws WebRefusal.
  explicit RestFilter(const WebRequest& request);

  bool passes(wire::ApplicationSummary::Reader application) const;

  std::set<std::string> states;
  std::string final_status;
  std::string user;
  std::string queue;
  std::string name;
  // In lower case.
  std::set<std::string> types;
  std::set<std::string> tags;
  std::pair<int64_t, int64_t> started_ms;
  std::pair<int64_t, int64_t> finished_ms;
  int64_t limit;
};

}  // namespace heddle
