#include "actors/manager/application/master/master_outbox.h"

#include <algorithm>
#include <ranges>

#include "actors/manager/wire_lists.h"
#include "policies/lifecycle/opportunistic_rules.h"

namespace heddle {
void MasterOutbox::take_answer(wire::ApplicationAnswer::Reader answer) {
  const auto cluster = answer.getClusterStatus();
  if (cluster.hasHeadroom()) {
    headroom_ = from_wire(cluster.getHeadroom());
  } else {
    for (const auto grant : answer.getGrants()) {
      if (grant.getExecution() != wire::ExecutionType::GUARANTEED) continue;
      headroom_ = max_each(headroom_ - from_wire(grant.getSize()), {});
    }
  }
  if (!answer.hasClusterStatus()) return;
  nodes_ = cluster.getNodes();
  for (const auto node : cluster.getNodeChanges()) {
    node_changes_[node.getName()] = Message::copy_of(node);
  }
}

void MasterOutbox::confirm_inherited(uint32_t current_attempt) {
  std::erase_if(unconfirmed_inherited_, [&](ContainerId id) {
    const ApplicationContainer* const entry = parts_.containers.find_live(id);
    if (entry == nullptr) return true;
    if (!entry->reported && entry->attempt < current_attempt) return false;
    inherited_.push_back(id);
    return true;
  });
}

Message MasterOutbox::registration_reply(const NamedResources& maximum_allocation) {
  const auto spec = parts_.record.master();
  return Message::make<wire::MasterRegistered>([&](wire::MasterRegistered::Builder out) {
    out.setUser(parts_.record.summary().getUser());
    out.setQueue(parts_.record.summary().getQueue());
    to_wire(maximum_allocation, out.initMaximumAllocation(maximum_allocation.size()));
    if (spec.hasViewers()) out.setViewers(spec.getViewers());
    if (spec.hasModifiers()) out.setModifiers(spec.getModifiers());
    write_live(std::exchange(inherited_, {}),
               [&](unsigned size) { return out.initInherited(size); });
  });
}

Message MasterOutbox::allocate_reply(int32_t response_id, const ResourceTypes& types,
                                     const std::vector<ContainerId>& granted,
                                     const std::deque<ContainerId>& completed,
                                     const absl::btree_set<ContainerId>& to_be_preempted) {
  const auto spec = parts_.record.master();
  const auto write_report = std::bind_front(&MasterOutbox::write_ended, this);
  return Message::make<wire::Allocation>([&](wire::Allocation::Builder out) {
    out.setResponseId(response_id);
    out.setUser(parts_.record.summary().getUser());
    out.setPriority(parts_.record.summary().getPriority());
    if (spec.hasLogAggregation()) out.setLogAggregation(spec.getLogAggregation());
    write_live(granted, [&](unsigned size) { return out.initGranted(size); });
    write_live(std::exchange(promoted_, {}), [&](unsigned size) { return out.initPromoted(size); });
    write_live(std::exchange(inherited_, {}),
               [&](unsigned size) { return out.initInherited(size); });
    auto next = completed.begin();
    for (auto report : out.initCompleted(std::min(completed.size(), kMostCompletionsInReply))) {
      write_report(*next++, report);
    }
    fill_list(out.initToBePreempted(to_be_preempted.size()), to_be_preempted, write_report);
    to_wire(types.named(headroom_), out.initHeadroom(types.size()));
    out.setNodes(nodes_);
    fill_bodies<wire::NodeReport>(out.initNodeChanges(node_changes_.size()),
                                  node_changes_ | std::views::values);
    node_changes_.clear();
  });
}

void MasterOutbox::write_ended(ContainerId id, wire::EndedContainer::Builder out) const {
  const ApplicationContainer& entry = parts_.containers.at(id);
  out.setId(id.value);
  out.setAttempt(entry.attempt);
  out.setExitStatus(exit_status_for_master(entry.exit_status, entry.asked_for_opportunistic));
  out.setPriority(entry.container.priority());
  out.setExecution(to_wire(entry.container.execution));
  out.setSize(dense_wire(entry.container.size()));
  if (entry.own_notes) out.setDiagnostics(entry.own_notes->diagnostics);
}

void MasterOutbox::write_live(
    const std::vector<ContainerId>& containers,
    const std::function<capnp::List<wire::GrantedContainer>::Builder(unsigned)>& init) {
  if (containers.empty()) return;
  std::vector<const ApplicationContainer*> live;
  live.reserve(containers.size());
  for (const ContainerId id : containers) {
    if (const auto* const entry = parts_.containers.find_live(id)) live.push_back(entry);
  }
  const uint64_t keys_version = keys_.version();
  if (std::exchange(keys_version_, keys_version) != keys_version) nodes_with_tokens_ = {};
  const Time expiry = parts_.context.now() + launch_expiry_;
  fill_list(init(live.size()), live, [&](const auto* entry, wire::GrantedContainer::Builder out) {
    const Container& container = entry->container;
    out.setId(container.id.value);
    out.setAttempt(entry->attempt);
    out.setNode(text_of(entry->node->address));
    out.setNodeHttpAddress(entry->node->http_address);
    out.setNeedsNodeToken(nodes_with_tokens_.insert(entry->node->number));
    out.setNodeGeneration(entry->node_generation);
    out.setSize(dense_wire(container.size()));
    out.setPriority(container.priority());
    out.setRequestId(entry->request_id);
    out.setExecution(to_wire(container.execution));
    if (!container.label().empty()) out.setLabel(container.label());
    out.setGrantedAt(to_micros(container.granted));
    out.setExpiresAt(to_micros(expiry));
  });
}

}  // namespace heddle
