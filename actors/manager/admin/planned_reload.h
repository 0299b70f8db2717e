#pragma once

#include "actors/manager/admin_records.h"
#include "actors/manager/node/node_membership.h"
#include "messages/public/client.capnp.h"
#include "policies/model/scheduling.h"

namespace heddle {

// A reload that is only imagined, in three steps. Each may take long, and may throw InputError.
class PlannedReload {
 public:
  // Null, or else a wire::Reply that names the files that it still needs.
  Message read_files(wire::PlanRequest::Reader request, ConfigurationSource source,
                     std::shared_ptr<const ClusterSettings> running);
  // Takes the administrators' and the nodes' records. Refuses what a real reload would.
  void settle(wire::StoreReply::Reader stored, const ManagerOptions& options);
  // A wire::Reply.
  Message preview(const SchedulerSnapshot& snapshot) const;

 private:
  std::optional<NodeSpec> reloaded(NodeSpec node) const;

  Duration horizon_{};
  std::shared_ptr<const ClusterSettings> running_;
  Configuration loaded_;
  ClusterSettings next_;
  std::map<std::string, NamedResources, std::less<>> declared_sizes_;
  std::map<std::string, NodeLocation, std::less<>> locations_;
  std::vector<std::string> warnings_;
};

}  // namespace heddle
