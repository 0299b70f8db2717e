#include "actors/gateway/yarn_rpc/queue_methods.h"

#include <ranges>
#include <set>

#include "actors/gateway/live_queues.h"
#include "actors/gateway/yarn_rpc/application_reports.h"
#include "actors/net/rpc/records.h"
#include "messages/application_states.h"
#include "messages/hadoop/cluster.pb.h"
#include "messages/message.h"
#include "policies/admission/access.h"
#include "policies/admission/queue_mapping.h"
#include "policies/shares/master_limit.h"
#include "policies/shares/queue_percentages.h"

namespace heddle::hadoop {
namespace {

LiveQueues queues_in(const ClientCall& client, const Message& listed) {
  return {client.manager.settings(), listed.as<wire::Reply>().getQueues()};
}

class QueueReporter {
 public:
  QueueReporter(const LiveQueues& queues, capnp::List<wire::ApplicationSummary>::Reader listed)
      : queues_(queues), tree_(queues.tree()), counts_(tree_.size()) {
    for (const auto summary : listed) {
      for (auto at = tree_.find(view(summary.getQueue())); at; at = tree_[*at].parent) {
        ++counts_[*at].by_state[summary.getState()];
        ++counts_[*at].all;
        if (!has_ended(summary)) counts_[*at].users.insert(view(summary.getUser()));
      }
    }
    if (queues.fair()) steady_shares_ = compute_steady_shares(queues.plan(), tree_, size_);
  }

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
  // Of the applications in and below a queue.
  struct Counts {
    int64_t all = 0;
    std::map<wire::ApplicationState, int64_t> by_state;
    std::set<std::string_view> users;
  };

  void write_statistics(size_t queue, pb::QueueStatistics& out) {
    Counts& counts = counts_[queue];
    out.set_submitted(counts.all);
    out.set_running(counts.by_state[wire::ApplicationState::RUNNING]);
    out.set_waiting(counts.by_state[wire::ApplicationState::ACCEPTED]);
    out.set_completed(counts.by_state[wire::ApplicationState::FINISHED]);
    out.set_killed(counts.by_state[wire::ApplicationState::KILLED]);
    out.set_failed(counts.by_state[wire::ApplicationState::FAILED]);
    out.set_active_users(std::ssize(counts.users));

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
    out.set_share_memory_mb(steady_shares_[queue][kMemory]);
    out.set_share_vcores(limit_or_none(steady_shares_[queue][kVcores]));
    out.set_max_running_applications(limit_or_none(spec.max_running_applications));
    out.set_preemption_disabled(!spec.preemption.preemptable);
  }

  const LiveQueues& queues_;
  const QueueTree& tree_;
  const Resources size_ = queues_.dense(queues_.partition(0).getMaximum());
  std::vector<Counts> counts_;
  std::vector<Resources> steady_shares_;
};

Message queues_request() {
  return Message::make<wire::Request>([](auto request) { request.setQueues(); });
}

std::string queue_reply(const ClientCall& client, const pb::QueueQuery& query,
                        const LiveQueues& queues, const Message& applications) {
  const auto queue = find_queue(queues.tree(), query.name());
  if (!queue) return {};  // Which is how YARN says that there is no such queue.
  const auto listed = applications.as<wire::Reply>().getApplications();
  const size_t levels = query.recursive() ? kMaxQueueDepth : 1;
  pb::QueueReply reply;
  pb::QueueReport& out = *reply.mutable_report();
  QueueReporter(queues, listed).write(*queue, query.with_children() ? levels : 0, out);
  const ApplicationReporter reporter(client);
  for (const auto summary : listed) {
    if (query.with_applications() && !has_ended(summary) && !summary.getHidden() &&
        lies_within(view(summary.getQueue()), out.path())) {
      reporter.write(summary, *out.add_applications());
    }
  }
  return reply.SerializeAsString();
}

kj::Promise<std::string> report_queue(const ClientCall& client, const Call& call) {
  const auto query = call.parse<pb::QueueQuery>();
  return client.ask(queues_request()).then([&client, query](const Message& queues) {
    return client.ask(applications_request()).then([&client, query, queues](const Message& listed) {
      return queue_reply(client, query, queues_in(client, queues), listed);
    });
  });
}

kj::Promise<std::string> list_queue_rights(const ClientCall& client, const Call& /*call*/) {
  return client.ask(queues_request()).then([&client](const Message& answer) {
    const LiveQueues queues = queues_in(client, answer);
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
  return {{"getQueueInfo", client_method(manager, report_queue)},
          {"getQueueUserAcls", client_method(manager, list_queue_rights)}};
}

}  // namespace heddle::hadoop
