#pragma once

#include <map>

#include "actors/runtime/live.h"
#include "policies/config/configuration.h"
#include "policies/config/site/host_names.h"

namespace heddle {

// What administrators have set. A change makes a new one; none is ever modified.
struct ClusterSettings {
  std::shared_ptr<const Configuration> configuration;
  std::string manager_account;  // As in YARN, it is an administrator.
  ByHost<std::string> host_labels;
  // Draining hosts and nodes, each with the deadline at which its containers are stopped
  // (Time::max() for never). A draining node that the host lists exclude stays a member until that
  // deadline, or until it is empty.
  ByHost<Time> drains;
  ByHost<std::string> drains_asked_by;
  // By node name. These types' amounts replace what the node declares.
  ByHost<NamedResources> node_sizes;
  // Declared by an administrator, with whether each is exclusive.
  std::map<std::string, bool, std::less<>> declared_labels;

  const QueuePlan& plan() const { return *configuration->plan; }
};
// Only the admin actor replaces them.
using LiveSettings = Live<ClusterSettings>;

}  // namespace heddle
