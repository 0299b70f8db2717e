#include "actors/metrics/queries.h"

#include <cmath>
#include <ranges>

#include "actors/metrics/application_matcher.h"
#include "actors/metrics/selection.h"
#include "actors/runtime/wire_values.h"
#include "messages/node_states.h"
#include "policies/admission/queue_mapping.h"

namespace heddle {
namespace {

using wire::SortKey;
using Selection = wire::Selection::Reader;

constexpr double kShareSteps = 1e6;

capnp::List<wire::PartitionReport>::Reader root_partitions(const ClusterViews& views) {
  if (views.queues.empty()) return {};
  return views.queues.begin()->second.get().getPartitions();
}

int64_t events_of_kind(const ClusterViews& views, const char* kind) {
  const auto count = views.event_counts.find(kind);
  return count == views.event_counts.end() ? 0 : static_cast<int64_t>(count->second);
}

kj::ArrayPtr<const int64_t> as_list(const CountsByState& counts) {
  return {counts.data(), counts.size()};
}

void write_summary(const ClusterViews& views, const Message& use,
                   wire::ClusterSummary::Builder out) {
  out.setUse(use.as<wire::ClusterUse>());
  views.node_totals.write(out.initNodes());
  out.setApplications(as_list(views.application_totals.by_state()));
  out.setDroppedApplications(as_list(views.dropped_applications));
  if (!views.queues.empty()) out.setRoot(views.queues.begin()->second.get());
}

void write_application_totals(const ClusterViews& views, capnp::List<capnp::Text>::Reader queues,
                              wire::Findings::Builder out) {
  auto list = out.initApplicationTotals(queues.size());
  for (unsigned i = 0; i < queues.size(); ++i) {
    const auto& totals = views.application_totals.of(view(queues[i]));
    list[i].setByState(as_list(totals.by_state));
    list[i].setUsers(std::ssize(totals.live_by_user));
  }
}

void write_queue_findings(const ClusterViews& views, wire::QueueFindings::Builder out) {
  auto queues = out.initQueues(views.queues.size());
  for (unsigned index = 0; const auto& [path, queue] : views.queues) {
    queues.setWithCaveats(index++, queue.get());
  }
  views.write_users([&](unsigned count) { return out.initUsers(count); });
  size_t count = 0;
  for (const auto& [queue, by_reason] : views.preemption) count += by_reason.size();
  auto totals = out.initPreemption(count);
  for (unsigned index = 0; const auto& [queue, by_reason] : views.preemption) {
    for (const auto& [reason, total] : by_reason) totals.setWithCaveats(index++, total.get());
  }
}

bool is_selected(Selection selection, wire::ApplicationSummary::Reader application) {
  const std::string_view queue = view(application.getQueue());
  const std::string_view ancestor = view(selection.getQueue());
  const std::string_view user = view(application.getUser());
  const bool in_queue = ancestor.empty() || lies_within(queue, ancestor);
  if (!in_queue || !has_state(selection, static_cast<uint16_t>(application.getState())) ||
      (selection.getUser().size() > 0 && user != view(selection.getUser()))) {
    return false;
  }
  if (selection.getWords().size() == 0) return true;
  std::string tags;
  for (const auto tag : application.getTags()) tags.append(view(tag)).push_back(' ');
  return has_words(selection,
                   {view(application.getName()), user, queue, tags, view(application.getType()),
                    to_string(from_wire(application.getId()))});
}

SortValue sort_value(Selection selection, wire::ApplicationSummary::Reader application) {
  const std::string_view type = view(selection.getResource());
  const auto usage = application.getUsage();
  switch (selection.getSort()) {
    case SortKey::NAME:
      return {0, view(application.getName())};
    case SortKey::USER:
      return {0, view(application.getUser())};
    case SortKey::QUEUE:
      return {0, view(application.getQueue())};
    case SortKey::STATE:
      return {static_cast<int>(application.getState())};
    case SortKey::SUBMITTED:
      return {application.getSubmittedAt()};
    case SortKey::HELD:
      return {amount_in(usage.getHeld(), type)};
    case SortKey::PENDING:
      return {amount_in(usage.getPending(), type)};
    case SortKey::PREEMPTED:
      return {usage.getPreempted().getMasterContainers() +
              usage.getPreempted().getOtherContainers()};
    default:
      return {};
  }
}

bool has_kind(Selection selection, std::string_view kind) {
  for (const auto wanted : selection.getKinds()) {
    if (view(wanted) == kind) return true;
  }
  return selection.getKinds().size() == 0;
}

bool is_selected(Selection selection, wire::NodeReport::Reader node) {
  return has_state(selection, static_cast<uint16_t>(node.getState())) &&
         has_kind(selection, kind_of(node)) &&
         (!selection.hasLabel() || selection.getLabel() == node.getLabel()) &&
         has_words(selection, {view(node.getName()), view(node.getRack()), view(node.getLabel())});
}

SortValue sort_value(Selection selection, wire::NodeReport::Reader node) {
  const std::string_view type = view(selection.getResource());
  switch (selection.getSort()) {
    case SortKey::STATE:
      return {static_cast<int>(node.getState())};
    case SortKey::RACK:
      return {0, view(node.getRack())};
    case SortKey::LABEL:
      return {0, view(node.getLabel())};
    case SortKey::CAPACITY:
      return {amount_in(node.getCapacity(), type)};
    case SortKey::CONTAINERS:
      return {node.getGuaranteedContainers() + node.getOpportunisticContainers()};
    case SortKey::GUARANTEED:
    case SortKey::OPPORTUNISTIC:
    case SortKey::MEASURED:
      return {std::llround(kShareSteps * share_of(node, selection.getSort(), type))};
    default:
      return {};
  }
}

bool is_selected(Selection selection, wire::Event::Reader event) {
  return has_kind(selection, view(event.getKind())) &&
         has_words(selection, {view(event.getMessage())});
}

SortValue sort_value(Selection /*selection*/, wire::Event::Reader /*event*/) { return {}; }

template <class Items, class List>
void write_page(Selection selection, const Items& items, wire::Findings::Builder out,
                List (wire::Findings::Builder::*init)(unsigned)) {
  const auto write = [&](size_t total, const auto& page) {
    out.setTotal(total);
    List list = (out.*init)(page.size());
    for (unsigned i = 0; i < page.size(); ++i) list.setWithCaveats(i, page[i]);
  };
  if (is_plain(selection)) return write(std::ranges::size(items), plain_page(selection, items));
  Selected<std::ranges::range_value_t<Items>> selected;
  for (const auto item : items) {
    if (is_selected(selection, item)) selected.add(item, sort_value(selection, item));
  }
  write(selected.total(), selected.page(selection));
}

void write_one_node(const ClusterViews& views, const std::string& name,
                    wire::Findings::Builder out) {
  const auto node = views.nodes.find(name);
  auto nodes = out.initNodes(node == views.nodes.end() ? 0 : 1);
  if (node != views.nodes.end()) nodes.setWithCaveats(0, node->second.get());
}

}  // namespace

Message present_use(const ClusterViews& views, int64_t scheduler_backlog) {
  NamedResources pending;
  int64_t pending_containers = 0;
  for (const auto partition : root_partitions(views)) {
    add_to(pending, partition.getPending());
    pending_containers += partition.getPendingContainers();
  }
  const NodeSums& sums = views.node_totals.sums();
  return Message::make<wire::ClusterUse>([&](wire::ClusterUse::Builder out) {
    to_wire(sums.capacity, out.initCapacity(sums.capacity.size()));
    to_wire(sums.guaranteed, out.initGuaranteed(sums.guaranteed.size()));
    to_wire(sums.opportunistic, out.initOpportunistic(sums.opportunistic.size()));
    to_wire(pending, out.initPending(pending.size()));
    out.setMeasuredMemoryMb(sums.measured_memory_mb);
    out.setMeasuredMilliVcores(sums.measured_millivcores);
    out.setPendingContainers(pending_containers);
    out.setSchedulerBacklog(scheduler_backlog);
    out.setPreemptions(events_of_kind(views, "preemption"));
    out.setEvictions(events_of_kind(views, "eviction"));
  });
}

Message answer_query(const ClusterViews& views, const UseHistory& history,
                     int64_t scheduler_backlog, wire::Query::Reader query) {
  using Out = wire::Findings::Builder;
  const auto latest = std::views::transform([](const auto& entry) { return entry.second.get(); });
  const auto opened = std::views::transform(&Message::as<wire::Event>);
  return Message::make<wire::Findings>([&](Out out) {
    switch (query.which()) {
      case wire::Query::CLUSTER:
        return write_summary(views, present_use(views, scheduler_backlog), out.initCluster());
      case wire::Query::HISTORY:
        return history.write(std::chrono::seconds(query.getHistory()), out.initHistory());
      case wire::Query::QUEUES:
        return write_queue_findings(views, out.initQueues());
      case wire::Query::APPLICATIONS:
        return write_page(query.getApplications(), views.applications | latest, out,
                          &Out::initApplications);
      case wire::Query::NODES:
        return write_page(query.getNodes(), views.nodes | latest, out, &Out::initNodes);
      case wire::Query::NODE:
        return write_one_node(views, query.getNode(), out);
      case wire::Query::EVENTS:
        return write_page(query.getEvents(), views.events | opened, out, &Out::initEvents);
      case wire::Query::NODE_TOTALS:
        return views.node_totals.write(out.initNodeTotals());
      case wire::Query::APPLICATION_TOTALS:
        return write_application_totals(views, query.getApplicationTotals(), out);
    }
  });
}

Message answer_query(const ClusterViews& views, wire::ApplicationQuery::Reader query) {
  const ApplicationMatcher matcher(query);
  std::vector<wire::ApplicationSummary::Reader> found;
  for (const auto& [id, application] : views.applications) {
    if (found.size() == query.getLimit()) break;
    if (matcher.matches(application.get())) found.push_back(application.get());
  }
  return Message::make<wire::Reply>([&](wire::Reply::Builder reply) {
    auto list = reply.initApplications(found.size());
    for (unsigned i = 0; i < list.size(); ++i) list.setWithCaveats(i, found[i]);
  });
}

Message page_of(Selection selection,
                std::span<const wire::ApplicationSummary::Reader> applications) {
  return Message::make<wire::Findings>([&](wire::Findings::Builder out) {
    write_page(selection, applications, out, &wire::Findings::Builder::initApplications);
  });
}

Message page_of(Selection selection, std::span<const wire::Event::Reader> events) {
  return Message::make<wire::Findings>([&](wire::Findings::Builder out) {
    write_page(selection, events, out, &wire::Findings::Builder::initEvents);
  });
}

}  // namespace heddle
