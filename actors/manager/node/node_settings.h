#pragma once

#include <memory>
#include <optional>
#include <string>

#include "actors/manager/cluster_settings.h"
#include "actors/manager/node/node_membership.h"

namespace heddle {

// What the cluster's settings mean for one node, worked out once for each change.
class NodeSettings {
 public:
  // Without `resolves_hosts`, a node has no addresses, and so always counts as located.
  NodeSettings(const LiveSettings& live, bool resolves_hosts, std::string_view node,
               const NodeMembership& membership);

  // Picks up the cluster's newest settings. True if they have changed.
  bool follow();
  // Of the settings that it last picked up.
  uint64_t version() const { return version_; }
  // Call when the node's own record has changed.
  void derive();
  // Call once the node's host has been looked up under the current host lists.
  void located() { located_revision_ = rules().revision(); }
  bool is_located() const { return located_revision_ == rules().revision() || !resolves_hosts_; }

  const ClusterSettings& cluster() const { return *cluster_; }
  const NodeRules& rules() const { return cluster_->configuration->nodes; }
  const ResourceTypes& types() const { return cluster_->plan().types; }

  const std::string& rack() const { return rack_; }
  const std::string& label() const { return label_; }
  const Resources& capacity() const { return capacity_; }
  // If the node is draining, when its containers will be stopped.
  std::optional<Time> drain_deadline() const { return drain_deadline_; }
  // ", as ana asked", if it is known who asked for its drain.
  const std::string& drain_credit() const { return drain_credit_; }
  // Why the host lists exclude the node, or null. A member is spared while it drains, and while an
  // address that could admit it is being looked up.
  const std::string* dismissal() const;

 private:
  const LiveSettings& live_;
  const bool resolves_hosts_;
  const std::string node_;
  const NodeMembership& membership_;
  uint64_t version_ = 0;
  std::shared_ptr<const ClusterSettings> cluster_;
  std::string rack_;
  std::string label_;
  Resources capacity_;
  std::optional<Time> drain_deadline_;
  std::string drain_credit_;
  std::optional<std::string> refusal_;
  uint64_t located_revision_ = 0;
};

}  // namespace heddle
