#pragma once

#include "actors/manager/admin_records.h"
#include "actors/manager/node/node_membership.h"
#include "messages/public/client.capnp.h"
#include "policies/config/site/manager_options.h"
#include "policies/model/scheduling.h"
#include "policies/scheduler/snapshot.h"

namespace heddle {

// A dry run of a reload, for `heddle plan`. Call the three steps in order. Each may be slow, and
// may throw InputError.
class PlannedReload {
 public:
  // Loads the proposed files. Returns null, or a wire::Reply that asks the client for more files.
  Message read_files(wire::PlanRequest::Reader request, ConfigurationSource source,
                     std::shared_ptr<const ClusterSettings> running);
  // Applies the files on top of the stored admin and node records. Refuses what a real reload
  // would.
  void apply_stored(wire::StoreReply::Reader stored, const ManagerOptions& options);
  // Forecasts what the reload would do, as a wire::Reply.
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
