#include "actors/manager/application/master/registered_master.h"

#include <algorithm>

#include "actors/manager/calls.h"
#include "actors/manager/wire_lists.h"
#include "policies/admission/application_traits.h"
#include "policies/admission/container_requests.h"
#include "policies/model/exit_status.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

// How old the cluster's news may get before the scheduler is asked again. A little under the usual
// heartbeat of 1 s, so that each heartbeat refreshes it.
constexpr Duration kNewsAge = std::chrono::milliseconds(900);
// The age grows with the number of applications, to bound the load from masters with no new asks.
constexpr Duration kNewsAgePerApplication = std::chrono::milliseconds(1);
constexpr Duration kOldestNews = std::chrono::seconds(10);
// How long an allocate call waits for the scheduler. Only a stalled scheduler takes that long.
constexpr Duration kLongestWaitForScheduler = std::chrono::seconds(1);

bool survives_eviction(wire::ApplicationSummary::Reader summary,
                       const ApplicationOptions& options) {
  const std::vector<std::string> tags = from_wire(summary.getTags());
  return ApplicationTraits{view(summary.getType()), tags}.survives_eviction(
      options.opportunistic_types);
}

}  // namespace

RegisteredMaster::RegisteredMaster(const ApplicationParts& parts, const LiveSettings& settings,
                                   const ApplicationOptions& options,
                                   ContainerReconciler& reconciler, MasterContainers& containers,
                                   const Address& registrant)
    : session(parts.context, registrant),
      outbox(parts, options.launch_expiry),
      asks(survives_eviction(parts.record.summary(), options)),
      parts_(parts),
      settings_(settings),
      launch_expiry_(options.launch_expiry),
      reconciler_(reconciler),
      containers_(containers) {}

bool RegisteredMaster::take_allocate(const Address& caller, wire::Allocate::Reader allocate) {
  if (!session.is_next_call(caller, allocate.getResponseId())) return false;
  try {
    take_requests(allocate);
  } catch (const InputError& error) {
    needs_cluster_news_ = true;  // The largest node may have changed.
    parts_.context.send(caller, reply_refusal(error));
    return false;
  }
  acknowledge_last_reply();
  session.hold(caller, has_new_requests());
  const Duration age = std::clamp(kNewsAgePerApplication * applications_, kNewsAge, kOldestNews);
  needs_cluster_news_ |= has_new_requests() || parts_.context.now() >= cluster_news_asked_ + age;
  return true;
}

const LeafPlan& RegisteredMaster::queue() {
  queue_.follow(settings_, view(parts_.record.summary().getQueue()));
  return queue_;
}

AskTable::Row RegisteredMaster::read_row(wire::AskRow::Reader row) {
  const LeafPlan& leaf = queue();
  const NamedResources size = from_wire(row.getResources());
  AskTable::Row read{.kind = {row.getPriority(), row.getRequestId(), from_wire(row.getExecution()),
                              leaf.plan().types.dense_of_declared(size)},
                     .place = view(row.getPlace()),
                     .count = row.getCount(),
                     .relax_locality = row.getRelaxLocality(),
                     .enforce_execution = row.getEnforceExecution()};
  if (read.place != AskTable::kAnywhere) return read;
  std::optional<std::string> label;
  if (parts_.record.master().hasLabel()) label = parts_.record.master().getLabel();
  if (row.hasLabel()) label = row.getLabel();
  read.size = choose_size(leaf.plan(), leaf.leaf(), size, largest_node_, Asker::hadoop);
  read.label = choose_label(leaf.leaf(), label);
  return read;
}

// Changes nothing if it throws.
void RegisteredMaster::take_requests(wire::Allocate::Reader allocate) {
  blacklist_.require_room_for(allocate.getBlacklistAdditions().size());
  std::vector<AskTable::Row> rows;
  rows.reserve(allocate.getRows().size());
  for (const auto row : allocate.getRows()) rows.push_back(read_row(row));
  for (const ContainerId id : asks.apply(rows, parts_.context.now())) {
    reconciler_.stop(id, {exit_status::kAborted, "Its master no longer wanted it."});
  }
  for (const auto name : allocate.getBlacklistAdditions()) blacklist_.add(view(name));
  for (const auto name : allocate.getBlacklistRemovals()) blacklist_.remove(view(name));
}

// A master's next call shows that it received the last reply.
void RegisteredMaster::acknowledge_last_reply() {
  if (!session.last_reply()) return;
  std::vector<ContainerId> completed;
  for (const auto container : session.last_reply().as<wire::Allocation>().getCompleted()) {
    completed.push_back({container.getId()});
  }
  containers_.acknowledge(std::move(completed));
}

void RegisteredMaster::answer_if_ready(bool scheduler_is_current) {
  const auto& call = session.held();
  const bool registering = !session.registration_answered();
  if (!call || (registering && !parts_.record.is_committed())) return;
  const Time deadline = call->since + kLongestWaitForScheduler;
  const bool awaits_scheduler = call->needs_scheduler && (has_update() || !scheduler_is_current);
  if (awaits_scheduler && parts_.context.now() < deadline) return parts_.alarm.set_for(deadline);
  const QueuePlan& plan = queue().plan();
  if (registering) {
    const Resources maximum = maximum_for_hadoop(plan, queue_.leaf(), largest_node_);
    return session.answer(outbox.registration_reply(plan.types.named(maximum)));
  }
  const std::vector<ContainerId> granted = asks.deliver();
  session.answer(outbox.allocate_reply(session.next_response_id(), plan.types, granted,
                                       containers_.unacknowledged(),
                                       reconciler_.to_be_preempted()));
  for (const ContainerId id : granted) containers_.delivered(id, launch_expiry_);
}

void RegisteredMaster::write_update(wire::ApplicationUpdate::Builder out, bool snapshot) {
  const AskTable::Changes changes = asks.take_changes(snapshot);
  write_asks(changes.asks, out);
  auto retired = out.initRetiredAsks(changes.retired.size());
  for (unsigned i = 0; i < retired.size(); ++i) {
    retired.set(i, static_cast<uint32_t>(changes.retired[i]));
  }
  if (blacklist_.has_changes() || snapshot) {
    const std::vector<std::string> names = blacklist_.take_names();
    to_wire(names, out.initBlacklist(names.size()));
  }
  if (!std::exchange(needs_cluster_news_, false) && !snapshot) return;
  cluster_news_asked_ = parts_.context.now();
  out.setWantsClusterStatus(true);
  out.setNodeChangesSeen(node_changes_seen_);
}

void RegisteredMaster::take_answer(wire::ApplicationAnswer::Reader answer) {
  outbox.take_answer(answer);
  if (!answer.hasClusterStatus()) return;
  const auto cluster = answer.getClusterStatus();
  applications_ = cluster.getApplications();
  largest_node_.reset();
  if (cluster.hasLargestNode()) largest_node_ = from_wire(cluster.getLargestNode());
  node_changes_seen_ = cluster.getNodeChangesSeen();
}

}  // namespace heddle
