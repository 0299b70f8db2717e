#pragma once

#include <deque>

#include "messages/hadoop/tracker.pb.h"
#include "messages/message.h"
#include "tests/bench/load/channel.h"
#include "tests/bench/load/tally.h"
#include "tests/bench/load/workload.h"

namespace heddle::load {

// Plays the NodeManagers. A container is reported running in one heartbeat and complete in the
// next, unless containers are made to last. Then it ends only when the manager stops it.
class Nodes {
 public:
  Nodes(Loop& loop, const Workload& workload, Tally& tally);

  kj::Promise<void> register_all();
  void start_beating();
  void make_containers_last(bool last) { containers_last_ = last; }
  // Fails the run unless the container is signed, and fits a node of that label.
  void start(const pb::Container& container, const ApplicationTerms& application);

 private:
  struct Held {
    pb::ContainerId id;
    const Size* size;
    bool running = false;
    bool stopped = false;
  };
  struct Node {
    const NodeTerms* terms;
    Channel* channel;
    int32_t response_id = 0;
    Size used;
    Message container_key;
    std::vector<Held> containers;
  };

  kj::Promise<void> register_from(size_t index);
  void beat(Node& node);
  void obey(Node& node, std::string_view reply);
  void release(Node& node, const Held& held);

  Loop& loop_;
  const Workload& workload_;
  Tally& tally_;
  std::deque<Channel> channels_;
  std::vector<Node> nodes_;
  absl::flat_hash_map<std::string, Node*> by_host_;
  int64_t started_ = 0;
  bool containers_last_ = false;
  // Reused, which keeps the load cheaper than what it measures.
  pb::NodeHeartbeat heartbeat_;
  pb::NodeOrders orders_;
};

}  // namespace heddle::load
