#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/node_hash_map.h>

#include "messages/internal/manager.capnp.h"
#include "messages/message.h"
#include "policies/model/scheduling.h"

namespace heddle {

// `status` is a wire::ContainerStatus.
bool has_finished(const Message& status);

// A node actor's list of its containers: what the scheduler granted, merged with what the node
// reports. A finished one stays until the scheduler has released it and its application has
// committed it; only then may the node forget it, so a crash here loses no completion.
class NodeContainers {
 public:
  struct Load {
    Resources resources;
    int64_t containers = 0;
  };

  bool contains(ContainerId id) const { return entries_.contains(id); }
  // Whether the node reported the container before its grant arrived.
  bool was_found(ContainerId id) const { return entries_.at(id).found; }
  bool empty() const { return entries_.empty(); }
  // Whether the node has reported any container, as opposed to their only being granted.
  bool any_launched() const;
  // Null for one that the node has not reported.
  Message status_of(ContainerId id) const;
  std::vector<Message> running() const;
  absl::btree_set<ApplicationId> running_applications() const;
  const Load& load(ExecutionType type) const { return loads_[static_cast<size_t>(type)]; }

  void granted(wire::Grant::Reader grant);
  void promoted(ContainerId id);
  void reported(const Message& status, const ResourceTypes& types);
  void observed(const Message& usage);
  // Drops the live containers' statuses. Call before the node reports its full list.
  void forget_reports();

  bool has_news() const { return !unreleased_.empty() || !unobserved_.empty(); }
  void write_news(wire::NodeUpdate::Builder update, bool snapshot);
  void news_answered();
  void committed(ContainerId id);

  std::vector<ContainerId> take_forgettable() { return std::exchange(forgettable_, {}); }
  // Guaranteed in the ledger, and still opportunistic on the agent.
  const absl::btree_set<ContainerId>& unpromoted() const { return unpromoted_; }

 private:
  struct Entry {
    Resources size;
    ExecutionType execution = ExecutionType::guaranteed;
    Message status;  // Once the node has reported it.
    Message usage;
    bool found = false;
    bool finished = false;
    bool released = false;
    bool committed = false;
  };

  void count(const Entry& entry, int64_t sign);
  void check_promotion(ContainerId id, const Entry& entry);
  void erase_if_done(ContainerId id);

  absl::node_hash_map<ContainerId, Entry> entries_;
  std::array<Load, 2> loads_;
  absl::btree_set<ContainerId> unreleased_;
  absl::btree_set<ContainerId> unobserved_;
  absl::btree_set<ContainerId> unpromoted_;
  std::vector<ContainerId> releasing_;
  std::vector<ContainerId> forgettable_;
};

}  // namespace heddle
