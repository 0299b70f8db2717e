#include "actors/gateway/yarn_rpc/queue_methods.h"

#include <memory>
#include <ranges>
#include <vector>

#include "actors/gateway/application_filter.h"
#include "actors/gateway/live_queues.h"
#include "actors/gateway/view_queries.h"
#include "actors/gateway/yarn_rpc/application_reports.h"
#include "actors/net/rpc/records.h"
#include "messages/hadoop/cluster.pb.h"
#include "messages/message.h"
#include "policies/admission/access.h"
#include "policies/admission/queue_mapping.h"
#include "policies/shares/master_limit.h"
#include "policies/shares/queue_percentages.h"

namespace heddle::hadoop {
namespace {

// The queue and its descendants down to that many levels, in the order in which they are written.
void add_paths(const QueueTree& tree, size_t queue, size_t levels_below,
               std::vector<std::string>& paths) {
  paths.push_back(tree[queue].path);
  if (levels_below == 0) return;
  for (const size_t child : tree[queue].children) add_paths(tree, child, levels_below - 1, paths);
}

class QueueReporter {
 public:
  // `totals` is for the queues of add_paths().
  QueueReporter(const LiveQueues& queues, capnp::List<wire::ApplicationTotals>::Reader totals)
      : queues_(queues), tree_(queues.tree()), totals_(totals) {}

  void write(size_t queue, size_t levels_below, pb::QueueReport& out) {
    const QueueSpec& spec = tree_[queue];
    constexpr std::array kStates{pb::QueueReport::RUNNING, pb::QueueReport::STOPPED,
                                 pb::QueueReport::DRAINING};
    out.set_state(kStates.at(static_cast<size_t>(queues_.report(queue).getState())));
    out.set_path(spec.path);
    out.set_capacity(static_cast<float>(queues_.percentages(queue).capacity));
    out.set_used_capacity(static_cast<float>(queues_.percentages(queue).used));
    write_statistics(queue, *out.mutable_statistics());
    if (queues_.fair()) {
      write_fair_queue(queue, out);
    } else {
      write_capacity_queue(queue, out);
    }
    if (levels_below == 0) return;
    for (const size_t child : spec.children) write(child, levels_below - 1, *out.add_children());
  }

 private:
  void write_statistics(size_t queue, pb::QueueStatistics& out) {
    const auto totals = totals_[written_++];
    const auto by_state = totals.getByState();
    out.set_submitted(sum_of(by_state));
    out.set_running(count_in(by_state, wire::ApplicationState::RUNNING));
    out.set_waiting(count_in(by_state, wire::ApplicationState::ACCEPTED));
    out.set_completed(count_in(by_state, wire::ApplicationState::FINISHED));
    out.set_killed(count_in(by_state, wire::ApplicationState::KILLED));
    out.set_failed(count_in(by_state, wire::ApplicationState::FAILED));
    out.set_active_users(totals.getUsers());

    const auto figures = queues_.partition(queue);
    const Resources used = queues_.dense(figures.getUsed());
    const Resources pending = queues_.dense(figures.getPending());
    const Resources reserved = queues_.dense(figures.getReserved());
    const Resources available = max_each(queues_.dense(figures.getMaximum()) - used, {});
    out.set_available_memory_mb(available[kMemory]);
    out.set_available_vcores(available[kVcores]);
    out.set_used_memory_mb(used[kMemory]);
    out.set_used_vcores(used[kVcores]);
    out.set_pending_memory_mb(pending[kMemory]);
    out.set_pending_vcores(pending[kVcores]);
    out.set_reserved_memory_mb(reserved[kMemory]);
    out.set_reserved_vcores(reserved[kVcores]);
    out.set_containers(figures.getContainers());
    out.set_pending_containers(figures.getPendingContainers());
    out.set_reserved_containers(figures.getReservedContainers());
  }

  void write_share(size_t queue, const std::string& label, pb::QueueShare& out) const {
    const auto figures = queues_.partition(queue, label);
    to_proto(figures.getMinimum(), queues_.plan().types, *out.mutable_minimum());
    to_proto(figures.getMaximum(), queues_.plan().types, *out.mutable_maximum());
    const QueuePercentages& percentages = queues_.percentages(queue, label);
    out.set_capacity(static_cast<float>(percentages.capacity));
    out.set_maximum_capacity(static_cast<float>(percentages.maximum));
    out.set_absolute_capacity(static_cast<float>(percentages.absolute_capacity));
    out.set_absolute_maximum_capacity(static_cast<float>(percentages.absolute_maximum));
    if (const auto masters = master_share_in(tree_[queue], label); masters && queue != 0) {
      out.set_master_share(static_cast<float>(masters->to_double()));
    }
  }

  void write_capacity_queue(size_t queue, pb::QueueReport& out) const {
    const QueueSpec& spec = tree_[queue];
    out.set_scheduler("CapacityScheduler");
    out.set_name(std::string(spec.name()));
    out.set_maximum_capacity(static_cast<float>(queues_.percentages(queue).maximum));
    out.set_weight(static_cast<float>(queues_.percentages(queue).weight.value_or(-1)));
    for (const std::string& label : spec.partitions | std::views::keys) {
      pb::QueuePartition& partition = *out.add_partitions();
      partition.set_label(label);
      write_share(queue, label, *partition.mutable_share());
    }
    for (const auto& label : spec.accessible_labels.value_or(std::vector<std::string>{"*"})) {
      out.add_labels(label);
    }
    if (!spec.default_label.empty()) out.set_default_label(spec.default_label);
    out.set_preemption_disabled(!queues_.is_preemptable(queue));
    out.set_preemption_within_disabled(!queues_.is_preemptable_within(queue));
    out.set_max_parallel_applications(limit_or_none(spec.max_running_applications));
  }

  void write_fair_queue(size_t queue, pb::QueueReport& out) const {
    const QueueSpec& spec = tree_[queue];
    const auto figures = queues_.partition(queue);
    out.set_scheduler("FairScheduler");
    out.set_name(spec.path);
    out.set_weight(static_cast<float>(spec.weight.to_double()));
    const Resources minimum = queues_.dense(figures.getMinimum());
    const Resources maximum = min_each(queues_.dense(figures.getMaximum()), size_);
    const Resources reserved = queues_.dense(figures.getReserved());
    out.set_minimum_memory_mb(minimum[kMemory]);
    out.set_minimum_vcores(limit_or_none(minimum[kVcores]));
    out.set_maximum_memory_mb(maximum[kMemory]);
    out.set_maximum_vcores(limit_or_none(maximum[kVcores]));
    out.set_reserved_memory_mb(reserved[kMemory]);
    out.set_reserved_vcores(limit_or_none(reserved[kVcores]));
    out.set_share_memory_mb(queues_.steady_share(queue)[kMemory]);
    out.set_share_vcores(limit_or_none(queues_.steady_share(queue)[kVcores]));
    out.set_max_running_applications(limit_or_none(spec.max_running_applications));
    out.set_preemption_disabled(!spec.preemption.preemptable);
  }

  const LiveQueues& queues_;
  const QueueTree& tree_;
  const Resources size_ = queues_.dense(queues_.partition(0).getMaximum());
  const capnp::List<wire::ApplicationTotals>::Reader totals_;
  unsigned written_ = 0;
};

kj::Promise<std::string> with_applications(const ClientCall& client, pb::QueueReply reply) {
  const ApplicationFilter live{.states = {"ACCEPTED", "RUNNING"},
                               .queues = {reply.report().path()}};
  return client.ask(live.query())
      .then([&client, reply = std::move(reply)](const Message& listed) mutable {
        pb::QueueReport& out = *reply.mutable_report();
        const ApplicationReporter reporter(client);
        for (const auto summary : listed.as<wire::Reply>().getApplications()) {
          if (!summary.getHidden() && lies_within(view(summary.getQueue()), out.path())) {
            reporter.write(summary, *out.add_applications());
          }
        }
        return reply.SerializeAsString();
      });
}

kj::Promise<std::string> queue_reply(const ClientCall& client, const pb::QueueQuery& query,
                                     const std::shared_ptr<const LiveQueues>& queues) {
  const auto queue = find_queue(queues->tree(), query.name());
  if (!queue) return std::string();  // Which is how YARN says that there is no such queue.
  const size_t levels = !query.with_children() ? 0 : query.recursive() ? kMaxQueueDepth : 1;
  std::vector<std::string> paths;
  add_paths(queues->tree(), *queue, levels, paths);
  return client.ask(application_totals_query(paths))
      .then([=, &client, queue = *queue](const Message& found) -> kj::Promise<std::string> {
        pb::QueueReply reply;
        QueueReporter(*queues, found.as<wire::Findings>().getApplicationTotals())
            .write(queue, levels, *reply.mutable_report());
        if (query.with_applications()) return with_applications(client, std::move(reply));
        return reply.SerializeAsString();
      });
}

kj::Promise<std::string> report_queue(const std::shared_ptr<LiveQueuesCache>& cache,
                                      const ClientCall& client, const Call& call) {
  const auto query = call.parse<pb::QueueQuery>();
  return client.ask(queues_request()).then([&client, cache, query](const Message& listed) {
    return queue_reply(client, query, cache->of(client.manager.settings(), listed));
  });
}

kj::Promise<std::string> list_queue_rights(const std::shared_ptr<LiveQueuesCache>& cache,
                                           const ClientCall& client, const Call& /*call*/) {
  return client.ask(queues_request()).then([&client, cache](const Message& listed) {
    const auto shared = cache->of(client.manager.settings(), listed);
    const LiveQueues& queues = *shared;
    const User& user = acting_user(client.caller);
    pb::QueueRightsReply reply;
    for (size_t queue = 0; queue < queues.tree().size(); ++queue) {
      pb::QueueRights& out = *reply.add_queues();
      out.set_queue(queues.tree()[queue].path);
      if (may_submit(queues.plan(), queues.tree(), queue, user)) {
        out.add_rights(pb::QueueRights::SUBMIT);
      }
      if (may_administer(queues.plan(), out.queue(), user)) {
        out.add_rights(pb::QueueRights::ADMINISTER);
      }
    }
    return reply.SerializeAsString();
  });
}

}  // namespace

Methods queue_methods(ManagerCalls& manager) {
  const auto cache = std::make_shared<LiveQueuesCache>();
  return {{"getQueueInfo", client_method(manager, std::bind_front(report_queue, cache))},
          {"getQueueUserAcls", client_method(manager, std::bind_front(list_queue_rights, cache))}};
}

}  // namespace heddle::hadoop
