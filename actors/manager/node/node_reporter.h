#pragma once

#include <optional>
#include <string>

#include "actors/manager/addresses.h"
#include "actors/manager/conversation.h"
#include "actors/manager/node/node_membership.h"
#include "actors/manager/node/node_session.h"
#include "actors/manager/node/node_settings.h"
#include "actors/manager/publisher.h"
#include "policies/node/container_table.h"
#include "policies/node/reconciler.h"

namespace heddle {

// Reports changes in a node's state to the scheduler and to the metrics actor.
class NodeReporter {
 public:
  NodeReporter(Context& context, Alarm& alarm, const NodeSettings& settings,
               const NodeMembership& membership, NodeContainerTable& containers,
               Reconciler& reconciler)
      : context_(context),
        alarm_(alarm),
        settings_(settings),
        membership_(membership),
        containers_(containers),
        reconciler_(reconciler),
        speaker_(context, alarm, kScheduler),
        publisher_(context, alarm) {}

  void take_use(const MeasuredUse& use) { use_ = use; }
  void owe_snapshot() { speaker_.begin_generation(); }
  Speaker::Heard take_answer(wire::NodeAnswer::Reader answer);
  void take(wire::Published::Reader published) { publisher_.take(published); }
  void republish() { published_ = {}; }
  void tick();

  // Sends what has changed to each of the two, unless an earlier message to it is unacknowledged.
  void report(const NodeSession& session);

  // Whether the scheduler has acknowledged the drain, so that no more grants can arrive.
  bool closed_to_grants() const;
  // Whether the metrics actor has acknowledged the node's removal.
  bool withdrawn() const { return gone_ && publisher_.idle(); }

 private:
  // All that a NodeUpdate says of the node itself.
  struct NodeFacts {
    bool member = false;
    bool reported = false;
    bool takes_work = false;
    bool takes_opportunistic = false;
    wire::NodeState state = wire::NodeState::NEW;
    Resources capacity;
    std::string rack;
    std::string label;
    std::vector<std::string> offers;
    std::optional<Time> drain_deadline;

    bool operator==(const NodeFacts&) const = default;
  };

  wire::NodeState state_for_masters(const NodeHealth& health) const;
  wire::NodeState state_for_lists(const NodeHealth& health) const;
  void update_scheduler(const NodeHealth& health, const NodeOffer& offer);
  void write_containers(bool snapshot, wire::NodeUpdate::Builder update);
  void publish(const NodeHealth& health, const NodeOffer& offer);
  void write_report(const NodeHealth& health, const NodeOffer& offer,
                    wire::NodeReport::Builder out) const;

  Context& context_;
  Alarm& alarm_;
  const NodeSettings& settings_;
  const NodeMembership& membership_;
  NodeContainerTable& containers_;
  Reconciler& reconciler_;
  Speaker speaker_;
  Publisher publisher_;
  bool reported_ = false;  // The node has reported its containers since this actor started.
  MeasuredUse use_;
  NodeFacts told_;
  NodeFacts acknowledged_;
  Message published_;
  wire::NodeState published_state_ = wire::NodeState::NEW;
  // When the report was last rebuilt. Cleared to publish a change of those facts at once.
  Time compared_at_{};
  bool gone_ = false;  // The metrics actor has been told that there is no such node.
};

}  // namespace heddle
