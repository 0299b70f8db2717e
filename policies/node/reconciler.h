#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <string>
#include <utility>
#include <vector>

#include "policies/model/scheduling.h"
#include "policies/node/container_status.h"
#include "policies/node/container_table.h"
#include "policies/node/membership.h"

namespace heddle {

// Reconciles what a node reports with what was granted and ordered there. Reports and orders go in.
// Statuses for the applications, and stops for the node, come out.
//
// Both kinds of node get the same guarantees: an outcome is repeated until it is committed, a
// stopped container ends with the reason for its stop, one that is stopped before it starts never
// runs on, and one that nobody owns is stopped. An agent keeps the first three itself, and reports
// only changes. A stock node only lists what it has, so here they are kept on its behalf.
class Reconciler {
 public:
  // `launch_expiry` is how long a grant's token can start a container.
  Reconciler(std::string node, uint64_t epoch, Duration launch_expiry, const Membership& membership,
             NodeContainerTable& table)
      : node_(std::move(node)),
        epoch_(epoch),
        launch_expiry_(launch_expiry),
        membership_(membership),
        table_(table) {}

  // Call when a session opens. What the previous session reported is dropped.
  void set_kind(NodeKind kind);
  // Call when the node's generation has changed, which loses all its containers.
  void begin_generation();
  void take(ContainerUpdate update, Time now);

  enum class Launch { send, drop, wait_for_grant };
  Launch launch(const FullContainerId& id, Time now);
  void stop(const StopOrder& order, Time now);
  // Stops every running container, and has repeat_stops() follow them up.
  void stop_all(const StopReason& reason, Time now);
  // Orders again each stop that has not taken effect. Call after each report.
  void repeat_stops(Time now);
  // Call for a status that could not be delivered, because its application is settled.
  void take_undelivered(const ContainerStatus& status);

  // Whether its application may have no record of it, because this manager did not grant it. If
  // that application has ended, only this node's news gets the container stopped.
  bool may_be_unknown(ContainerId id) const;
  // Queues the statuses of all such containers again, as news can be lost.
  void repeat_unknown();

  // The first word of a start or an end goes to the application by way of the scheduler, which
  // gathers such changes. The result is valid until the table changes.
  std::vector<const ContainerStatus*> take_changes();
  // Call when the scheduler has answered them, and so has sent every grant that it had.
  void changes_answered();
  // Whether anything has to be repeated with the node's next report.
  bool has_repeats() const { return table_.has_outcomes() || !table_.stopping().empty(); }

  // News goes straight, with the whole record: repeats, answers to orders, masters, and containers
  // that their application may not know.
  bool has_news() const { return !news_.empty(); }
  std::vector<ContainerStatus> take_news() { return std::exchange(news_, {}); }
  std::vector<StopOrder> take_stops() { return std::exchange(stops_, {}); }

  // The applications that the node keeps files for, and those of them that run nothing there.
  const absl::btree_set<ApplicationId>& applications() const { return applications_; }
  std::vector<ApplicationId> idle_applications() const;
  void end_application(ApplicationId id) { applications_.erase(id); }

 private:
  enum class Way { gathered, straight };
  void accept(ContainerStatus status, Way way = Way::straight);
  void send_changes_straight();
  bool compare_with_table(ContainerStatus& listed);
  void take_barred(const ContainerStatus& listed);
  void look_for_unlisted(Time now);
  void end_unlisted(ContainerStatus status, StopReason outcome, Time now);
  StopReason vanished() const;

  const std::string node_;
  const uint64_t epoch_;
  const Duration launch_expiry_;
  const Membership& membership_;
  NodeContainerTable& table_;
  NodeKind kind_ = NodeKind::agent;
  absl::btree_set<ApplicationId> applications_;
  std::vector<ContainerStatus> news_;
  std::vector<ContainerId> ungranted_;  // Among the changes that the scheduler has yet to answer.
  std::vector<StopOrder> stops_;

  uint32_t list_ = 1;  // Rises with each full list.
  Time next_repeat_{};
  // Ids that were declared finished without a stock node's word. Each is stopped if it appears,
  // until its token must have expired, which is long after its entry has left the table.
  absl::btree_map<ContainerId, Time> barred_;
};

}  // namespace heddle
