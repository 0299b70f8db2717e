#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <map>
#include <ranges>

#include "actors/manager/application/usage_meter.h"
#include "actors/manager/container_orders.h"
#include "actors/manager/preemption_totals.h"
#include "actors/manager/store/store_client.h"
#include "actors/runtime/wire_values.h"
#include "policies/model/scheduling.h"

namespace heddle {

// What the containers of one ask have in common.
struct RunTerms {
  NamedResources size;
  std::string label;
  int32_t priority = 0;
  int64_t request_id = 0;
  bool master = false;
  bool asked_as_opportunistic = false;

  bool operator==(const RunTerms&) const = default;
};

// One container, as its application knows it.
struct ContainerRun {
  uint32_t index = 0;  // The task's index. A master's containers are numbered in order of arrival.
  uint32_t attempt = 0;  // 0 for a task.
  AskId ask{};
  std::shared_ptr<const RunTerms> terms;
  Address node;
  uint64_t node_generation = 0;
  std::string node_http_address;
  ExecutionType execution = ExecutionType::guaranteed;
  Time granted{};
  bool reported = false;  // Its launch or its end has been heard of since this actor last started.
  std::optional<Time> started;
  std::optional<Time> finished;
  int32_t exit_status = 0;
  std::string diagnostics;
  Message preemption;  // A wire::PreemptionCause, if it was preempted or has notice of that.
  uint32_t version = 0;

  static ContainerRun of(wire::Grant::Reader grant, std::shared_ptr<const RunTerms> terms);
  // True for tasks and masters, which the manager stores and then launches. A master launches its
  // other containers itself.
  bool launched_by_manager() const { return attempt == 0 || terms->master; }
  void write(ContainerId id, wire::ContainerReport::Builder out) const;
};

// An application's record and its containers. It notes what has changed for the next commit, and
// for clients that watch.
//
//   ACCEPTED <-> RUNNING -> FINISHED | FAILED
//        \----------\-----> KILLED             and then, once nothing is left of it, settled
class ApplicationState {
 public:
  // `version_base` must be odd, and differ for each start of the actor, so that the versions that
  // clients hold from an earlier start never match.
  ApplicationState(wire::ApplicationRecord::Reader admitted, uint32_t version_base);
  ApplicationState(capnp::List<wire::StoreEntry>::Reader stored, uint32_t version_base);

  ApplicationId id() const { return id_; }
  const wire::ApplicationRecord::Reader& record() const { return opened_.record; }
  const wire::ApplicationSummary::Reader& summary() const { return opened_.summary; }
  const wire::AttemptReport::Reader& attempt() const { return opened_.attempt; }
  std::optional<Time> deadline() const;
  bool ended() const;
  bool settled() const { return record().getSettled(); }

  template <class Edit>
  void edit(Edit change) {
    capnp::MallocMessageBuilder builder(256);
    builder.setRoot(record());
    change(builder.getRoot<wire::ApplicationRecord>());
    record_ = Message::copy_of(builder.getRoot<wire::ApplicationRecord>().asReader());
    opened_ = Opened(record_);
    record_changed_ = true;
  }
  void end(wire::ApplicationState state, wire::FinalStatus status, const std::string& diagnostics,
           Time now);
  void kill(const std::string& diagnostics, Time now);

  // Sorted by id on each call, so avoid it on hot paths.
  std::vector<std::pair<ContainerId, const ContainerRun&>> runs() const;
  size_t run_count() const { return runs_.size(); }
  bool has_runs() const { return !runs_.empty(); }
  bool has_run_on(const Address& node) const;
  const ContainerRun& run(ContainerId id) const { return *runs_.at(id); }
  // Null unless it is known.
  const ContainerRun* find_run(ContainerId id) const;
  // Null unless it is known and has not finished.
  const ContainerRun* live_run(ContainerId id) const;
  size_t live_runs() const { return static_cast<size_t>(usage_.containers()); }
  void add_run(ContainerId id, ContainerRun run);
  // Notes that the container's node has reported it. `node` must equal the run's node; keeping the
  // sender's copy lets all containers on a node share one string.
  void report_run(ContainerId id, const Address& node, std::optional<Time> started);
  void locate_run(ContainerId id, std::string_view node_http_address);
  void promote_run(ContainerId id);
  void annotate_run(ContainerId id, std::string diagnostics);
  void set_preemption(ContainerId id, Message cause) {
    runs_.at(id)->preemption = std::move(cause);
  }
  void finish_run(ContainerId id, const StopReason& outcome, Time when);
  // Includes the container in the next commit, even if it is of a kind that is not normally stored.
  void store_run(ContainerId id) { changed_runs_.insert(id); }
  // Forgets a container, to save memory. It must have finished, with no commit pending.
  void drop_run(ContainerId id);
  // Writes every field but the label, which the caller adds.
  void write_assignment(ContainerId id, wire::Assignment::Builder out) const;
  void write_preempted(uint32_t attempt, wire::Preempted::Builder out) const;

  bool has_changes() const { return record_changed_ || !changed_runs_.empty(); }
  StoreWork begin_commit(Time now);
  // Call when the store has acknowledged the commit. Returns the containers that it included.
  std::vector<ContainerId> end_commit();
  bool is_committed(ContainerId id) const;
  bool record_is_committed() const { return !record_changed_ && !committing_record_; }
  // The record as last committed; null before the first commit. Clients are shown this one, so that
  // they never see a state that a crash could undo.
  const Message& committed_record() const { return committed_record_; }
  wire::ApplicationSummary::Reader committed_summary() const;
  bool end_is_committed() const { return end_is_committed_; }
  // As committed; or, while the application is ACCEPTED, what it waits for.
  std::string_view diagnostics() const;
  void explain_wait(std::string explanation);

  uint64_t version() const { return uint64_t{version_base_} << 32 | version_; }
  // Bumps the version, so that clients waiting for a change get a new report.
  void touch() { ++version_; }
  // Adds the usage and preemption figures to a copy of the summary.
  void write_figures(Time now, wire::ApplicationSummary::Builder out) const;
  void write_containers(uint64_t since_version, wire::ApplicationReport::Builder out) const;

 private:
  // Cached readers into the record, which is read many times for every message handled.
  struct Opened {
    explicit Opened(const Message& message)
        : record(message.as<wire::ApplicationRecord>()),
          summary(record.getSummary()),
          attempt(summary.getAttempt()) {}

    wire::ApplicationRecord::Reader record;
    wire::ApplicationSummary::Reader summary;
    wire::AttemptReport::Reader attempt;
  };

  void replay(wire::TaskRunRecord::Reader stored, std::shared_ptr<const RunTerms>& last_terms);
  void count_outcome(const ContainerRun& run);
  void touch(ContainerId id, ContainerRun& run);
  Message record_of(ContainerId id) const;

  Message record_;
  Opened opened_{record_};
  ApplicationId id_ = from_wire(summary().getId());
  absl::flat_hash_map<ContainerId, std::unique_ptr<ContainerRun>> runs_;
  UsageMeter usage_{summary().getUsage()};
  PreemptionTotals preempted_;
  std::map<uint32_t, PreemptionTotals> preempted_by_attempt_;

  bool record_changed_ = false;
  absl::btree_set<ContainerId> changed_runs_;
  absl::btree_set<ContainerId> committing_runs_;
  Message committing_record_;
  Message committed_record_;
  bool end_is_committed_ = false;
  std::string wait_explanation_;

  uint32_t version_base_;
  uint32_t version_ = 0;
  // An index for reporting only what changed, built when a client first asks for that.
  mutable std::optional<absl::btree_map<uint32_t, ContainerId>> runs_by_version_;
};

}  // namespace heddle
