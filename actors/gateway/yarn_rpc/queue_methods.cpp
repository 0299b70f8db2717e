#include "actors/gateway/yarn_rpc/queue_methods.h"

#include <set>

#include "actors/gateway/live_queues.h"
#include "actors/gateway/yarn_rpc/application_reports.h"
#include "actors/net/rpc/records.h"
#include "actors/runtime/wire_values.h"
#include "messages/hadoop/cluster.pb.h"
#include "policies/shares/capacity.h"

namespace heddle::hadoop {
namespace {

std::optional<float> configured_part(const PortionVector& portions) {
  if (portions[kMemory].unit != Portion::Unit::of_parent) return std::nullopt;
  return static_cast<float>(portions[kMemory].share.to_double());
}

LiveQueues queues_in(const ClientCall& client, const Message& listed) {
  return {client.manager.environment().settings(), listed.as<wire::Reply>().getQueues()};
}

class QueueReporter {
 public:
  QueueReporter(const LiveQueues& queues, capnp::List<wire::ApplicationSummary>::Reader listed)
      : queues_(queues), tree_(queues.tree()), histories_(tree_.size()) {
    for (const auto summary : listed) {
      for (auto at = tree_.find(view(summary.getQueue())); at; at = tree_[*at].parent) {
        ++histories_[*at].by_state[summary.getState()];
        ++histories_[*at].all;
        if (is_live(summary)) histories_[*at].users.insert(view(summary.getUser()));
      }
    }
    if (!queues.fair()) return;
    steady_shares_ = compute_fair_shares(tree_, compute_capacities(queues.plan(), tree_, "", size_),
                                         std::vector<bool>(tree_.size(), true), size_);
  }

  void write(size_t queue, size_t levels_below, pb::QueueReport& out) {
    const QueueSpec& spec = tree_[queue];
    constexpr std::array kStates{pb::QueueReport::RUNNING, pb::QueueReport::STOPPED,
                                 pb::QueueReport::DRAINING};
    out.set_state(kStates.at(static_cast<size_t>(queues_.report(queue).getState())));
    out.set_path(spec.path);
    write_statistics(queue, *out.mutable_statistics());
    if (queues_.fair()) {
      write_fair_terms(queue, out);
    } else {
      write_capacity_terms(queue, out);
    }
    if (levels_below == 0) return;
    for (const size_t child : spec.children) write(child, levels_below - 1, *out.add_children());
  }

 private:
  struct History {
    int64_t all = 0;
    std::map<wire::ApplicationState, int64_t> by_state;
    std::set<std::string_view> users;
  };

  void write_statistics(size_t queue, pb::QueueStatistics& out) {
    History& history = histories_[queue];
    out.set_submitted(history.all);
    out.set_running(history.by_state[wire::ApplicationState::RUNNING]);
    out.set_waiting(history.by_state[wire::ApplicationState::ACCEPTED]);
    out.set_completed(history.by_state[wire::ApplicationState::FINISHED]);
    out.set_killed(history.by_state[wire::ApplicationState::KILLED]);
    out.set_failed(history.by_state[wire::ApplicationState::FAILED]);
    out.set_active_users(std::ssize(history.users));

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

  // Percentages are given as configured, so that they show in a cluster with no nodes too.
  pb::QueueShare share_of(size_t queue, const std::string& label) const {
    const QueueSpec& spec = tree_[queue];
    const auto own = queues_.partition(queue, label);
    pb::QueueShare share;
    to_proto(own.getMinimum(), queues_.plan().types, *share.mutable_minimum());
    to_proto(own.getMaximum(), queues_.plan().types, *share.mutable_maximum());
    share.set_capacity(1);
    share.set_maximum_capacity(1);
    share.set_absolute_capacity(1);
    share.set_absolute_maximum_capacity(1);
    if (!spec.parent) return share;

    const auto found = spec.partitions.find(label);
    const PartitionTerms terms = found == spec.partitions.end() ? PartitionTerms() : found->second;
    const auto above = queues_.partition(*spec.parent, label);
    share.set_capacity(configured_part(terms.minimum)
                           .value_or(queues_.part_of(queues_.dense(own.getMinimum()),
                                                     queues_.dense(above.getMinimum()))));
    if (terms.maximum) {
      share.set_maximum_capacity(configured_part(*terms.maximum)
                                     .value_or(queues_.part_of(queues_.dense(own.getMaximum()),
                                                               queues_.dense(above.getMaximum()))));
    }
    const pb::QueueShare parent = share_of(*spec.parent, label);
    share.set_absolute_capacity(share.capacity() * parent.absolute_capacity());
    share.set_absolute_maximum_capacity(share.maximum_capacity() *
                                        parent.absolute_maximum_capacity());
    if (const auto masters = terms.master_share ? terms.master_share : spec.master_share) {
      share.set_master_share(static_cast<float>(masters->to_double()));
    }
    return share;
  }

  void write_capacity_terms(size_t queue, pb::QueueReport& out) const {
    const QueueSpec& spec = tree_[queue];
    out.set_scheduler("CapacityScheduler");
    out.set_name(std::string(spec.name()));
    const pb::QueueShare share = share_of(queue, "");
    out.set_capacity(share.capacity());
    out.set_maximum_capacity(share.maximum_capacity());
    const auto figures = queues_.partition(queue);
    out.set_used_capacity(
        queues_.part_of(queues_.dense(figures.getUsed()), queues_.dense(figures.getMinimum())));
    out.set_weight(-1);
    for (const auto& [label, terms] : spec.partitions) {
      pb::QueuePartition& partition = *out.add_partitions();
      partition.set_label(label);
      *partition.mutable_share() = share_of(queue, label);
      if (label.empty() && terms.minimum[kMemory].unit == Portion::Unit::weight) {
        out.set_weight(static_cast<float>(terms.minimum[kMemory].share.to_double()));
      }
    }
    for (const auto& label : spec.accessible_labels.value_or(std::vector<std::string>{"*"})) {
      out.add_labels(label);
    }
    if (!spec.default_label.empty()) out.set_default_label(spec.default_label);
    const PreemptionTerms& preemption = queues_.plan().preemption;
    out.set_preemption_disabled(!preemption.enabled || !spec.preemption.preemptable);
    out.set_preemption_within_disabled(out.preemption_disabled() || !preemption.within_queues ||
                                       !spec.preemption.preemptable_within);
    out.set_max_parallel_applications(limit_or_none(spec.max_running_applications));
  }

  void write_fair_terms(size_t queue, pb::QueueReport& out) const {
    const QueueSpec& spec = tree_[queue];
    const auto figures = queues_.partition(queue);
    const auto memory_of = [](const Resources& resources) {
      return Resources{{resources[kMemory]}};
    };
    const Resources share = memory_of(queues_.dense(figures.getFairShare()));
    out.set_scheduler("FairScheduler");
    out.set_name(spec.path);
    out.set_capacity(queues_.part_of(share, size_));
    out.set_used_capacity(queues_.part_of(queues_.dense(figures.getUsed()), share));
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
  std::vector<History> histories_;
  std::vector<Resources> steady_shares_;
};

Message queues_wanted() {
  return Message::make<wire::Request>([](auto request) { request.setQueues(); });
}

std::string queue_reply(const ClientCall& client, const pb::QueueQuery& query,
                        const LiveQueues& queues, const Message& applications) {
  const auto queue = queues.find(query.name());
  if (!queue) return {};  // Which is how YARN says that there is no such queue.
  const auto listed = applications.as<wire::Reply>().getApplications();
  const size_t levels = query.recursive() ? kMaxQueueDepth : 1;
  pb::QueueReply reply;
  pb::QueueReport& out = *reply.mutable_report();
  QueueReporter(queues, listed).write(*queue, query.with_children() ? levels : 0, out);
  const ApplicationReporter reporter(client);
  for (const auto summary : listed) {
    if (query.with_applications() && is_live(summary) && !summary.getHidden() &&
        lies_within(view(summary.getQueue()), out.path())) {
      reporter.write(summary, *out.add_applications());
    }
  }
  return reply.SerializeAsString();
}

kj::Promise<std::string> report_queue(const ClientCall& client, const Call& call) {
  const auto query = call.parse<pb::QueueQuery>();
  return client.ask(queues_wanted()).then([&client, query](const Message& queues) {
    return client.ask(applications_wanted()).then([&client, query, queues](const Message& listed) {
      return queue_reply(client, query, queues_in(client, queues), listed);
    });
  });
}

kj::Promise<std::string> list_queue_rights(const ClientCall& client, const Call& /*call*/) {
  return client.ask(queues_wanted()).then([&client](const Message& answer) {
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
