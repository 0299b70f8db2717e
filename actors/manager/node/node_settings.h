#pragma once

#include "actors/manager/environment.h"
#include "actors/manager/node/node_membership.h"

namespace heddle {

// What the cluster's settings mean for one node, worked out once for each change.
class NodeSettings {
 public:
  NodeSettings(const Environment& environment, std::string_view node,
               const NodeMembership& membership);

  // Picks up the cluster's newest settings. True if they have changed.
  bool follow();
  // Call when the node's own record has changed.
  void derive();
  // Call once the node's host has been looked up under the current host lists.
  void located() { located_revision_ = rules().revision(); }
  bool is_located() const {
    return located_revision_ == rules().revision() || !environment_.resolver;
  }

  const Environment& environment() const { return environment_; }
  const ClusterSettings& cluster() const { return *cluster_; }
  const NodeRules& rules() const { return cluster_->configuration->nodes; }
  const ResourceTypes& types() const { return cluster_->plan().types; }

  const std::string& rack() const { return rack_; }
  const std::string& label() const { return label_; }
  // The declared capacity, with any amounts that an administrator has overridden.
  NamedResources resized(NamedResources declared) const;
  const Resources& capacity() const { return capacity_; }
  // If the node is draining, when its containers will be stopped.
  std::optional<Time> drain_deadline() const { return drain_deadline_; }
  // ", as ana asked", if it is known who asked for its drain.
  const std::string& drain_credit() const { return drain_credit_; }
  // Why the host lists exclude the node, or null. A member is spared while it drains, and while an
  // address that could admit it is being looked up.
  const std::string* dismissal() const;

 private:
  const Environment& environment_;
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
