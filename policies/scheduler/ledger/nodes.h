#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Nodes, and the partitions, hosts and racks that they form.
namespace heddle::engine {

// Creates it if need be.
Partition& partition_named(Cluster& cluster, std::string_view label);

Node* find_node(const Cluster& cluster, NodeId id);
Node* find_node(const Cluster& cluster, const std::string& name);
NodeId set_node(Cluster& cluster, NodeSpec spec);
std::vector<Container> remove_node(Cluster& cluster, Node& node);
std::optional<Resources> largest_node(const Cluster& cluster);

// Updates the indexes of free room. Call after any change to what the node holds.
void index_node(Cluster& cluster, Node& node);
// Indexes every node again. Call after a bit of the partition's shapes has got a new size.
void index_partition(Cluster& cluster, Partition& partition);

}  // namespace heddle::engine
