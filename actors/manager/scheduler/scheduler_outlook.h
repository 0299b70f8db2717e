#pragma once

#include <deque>
#include <map>

#include "actors/manager/scheduler/scheduler_mail.h"
#include "policies/scheduler/scheduler.h"

namespace heddle {

// What the scheduler actor says beyond its decisions: headroom, reasons for waiting, and changes of
// nodes. Those that cost the engine anything get a bounded share of its time.
class SchedulerOutlook {
 public:
  SchedulerOutlook(Context& context, Scheduler& scheduler)
      : context_(context), scheduler_(scheduler) {}

  void node_changed(SchedulerMail::NodePeer& node, wire::NodeState state);
  // The cluster's size has changed. The largest node is absent while it is not known.
  void set_largest_node(std::optional<Resources> largest) { largest_node_ = largest; }
  void count_member(NodeKind kind, int64_t change) { members_[kind] += change; }
  // The nodes of that kind, or of any.
  int64_t members(std::optional<NodeKind> kind) const;

  bool has_time() const;
  // For questions that nobody waits on, which must leave the burst to the others.
  bool has_spare_time() const { return paid_until_ <= context_.now(); }
  void write(ApplicationId id, const SchedulerMail::ApplicationPeer& peer,
             wire::Outlook::Builder out);
  // A wire::Standing.
  Message standing(ApplicationId id, bool why, const ResourceTypes& types);

 private:
  void pay_for_time_since(Time began);

  Context& context_;
  Scheduler& scheduler_;
  Time paid_until_{};
  std::map<NodeKind, int64_t> members_;
  std::optional<Resources> largest_node_;
  std::deque<Message> node_changes_;  // The latest, as NodeReports.
  uint64_t next_node_change_ = 1;     // A master that has seen none begins from here.
};

}  // namespace heddle
