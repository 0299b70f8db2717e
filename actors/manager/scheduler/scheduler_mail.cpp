#include "actors/manager/scheduler/scheduler_mail.h"

#include "actors/manager/addresses.h"
#include "actors/manager/wire_lists.h"

namespace heddle {
namespace {

void write_preemption(const Preemption& preemption,
                      wire::ApplicationAnswer::Preemption::Builder out) {
  using Step = wire::ApplicationAnswer::Preemption::Step;
  out.setContainer(preemption.victim.value);
  out.setStep(preemption.step == Preemption::Step::taken    ? Step::TAKEN
              : preemption.step == Preemption::Step::spared ? Step::SPARED
                                                            : Step::WARNED);
  out.setExplanation(preemption.explanation);
  out.initCause().setReason(preemption.reason);
  to_wire(preemption.beneficiary, out.getCause().initBeneficiary());
}

}  // namespace

SchedulerMail::NodePeer& SchedulerMail::node(const Address& address) {
  const auto [position, added] = positions_by_address_.try_emplace(address, nodes_.size());
  if (added) nodes_.emplace_back().address = address;
  return nodes_[position->second];
}

void SchedulerMail::set_node_id(NodePeer& node, NodeId id) {
  if (std::exchange(node.id, id) != id)
    positions_by_id_[id] = positions_by_address_.at(node.address);
}

SchedulerMail::ApplicationPeer& SchedulerMail::application(ApplicationId id) {
  const auto [entry, added] = applications_.try_emplace(id);
  if (added) entry->second.address = address_of(id);
  return entry->second;
}

std::string SchedulerMail::queue_of(ApplicationId id) const {
  const auto entry = applications_.find(id);
  return entry == applications_.end() ? "" : entry->second.queue;
}

SchedulerMail::NodePeer& SchedulerMail::answer(const Address& address) {
  NodePeer& peer = node(address);
  nodes_to_answer_.insert(positions_by_address_.at(address));
  return peer;
}

SchedulerMail::NodePeer& SchedulerMail::answer(NodeId node) {
  const size_t position = positions_by_id_.at(node);
  nodes_to_answer_.insert(position);
  return nodes_[position];
}

SchedulerMail::ApplicationPeer& SchedulerMail::answer(ApplicationId id) {
  applications_to_answer_.insert(id);
  return application(id);
}

void SchedulerMail::take_receipt(const Address& from, wire::Stamp::Reader stamp) {
  if (from.kind() == ActorKind::node) return node(from).hearer.take_receipt(stamp);
  const auto peer = applications_.find(parse_application_id(from.name()).value());
  if (peer != applications_.end()) peer->second.hearer.take_receipt(stamp);
}

void SchedulerMail::flush() {
  // Nodes first, so that a node has its copy of a grant before the launch reaches it.
  for (const size_t node : std::exchange(nodes_to_answer_, {})) send(node, false);
  for (const ApplicationId id : std::exchange(applications_to_answer_, {})) send(id, false);
}

void SchedulerMail::tick() {
  if (!receipts_.due()) return;
  absl::erase_if(nodes_to_confirm_, [this](size_t node) {
    return !nodes_[node].hearer.awaits_receipt() || !context_.exists(nodes_[node].address);
  });
  absl::erase_if(applications_to_confirm_, [this](ApplicationId id) {
    const auto peer = applications_.find(id);
    return peer == applications_.end() || !peer->second.hearer.awaits_receipt();
  });
  // Ask for receipts, except from peers that the next flush() answers anyway, or whose news is
  // recent: most of those acknowledge it in their next message.
  for (const size_t node : nodes_to_confirm_) {
    if (nodes_[node].hearer.is_overdue() && !nodes_to_answer_.contains(node)) send(node, true);
  }
  for (const ApplicationId id : applications_to_confirm_) {
    if (applications_.at(id).hearer.is_overdue() && !applications_to_answer_.contains(id)) {
      send(id, true);
    }
  }
  if (nodes_to_confirm_.empty() && applications_to_confirm_.empty()) receipts_.stop();
}

void SchedulerMail::write(const Container& grant, wire::Grant::Builder out) {
  out.setSize(dense_wire(grant.size()));
  out.setContainer(grant.id.value);
  out.setAsk(static_cast<uint32_t>(grant.ask));
  out.setExecution(to_wire(grant.execution));
}

void SchedulerMail::send(size_t position, bool wants_receipt) {
  NodePeer& peer = nodes_[position];
  const bool has_news = !peer.grants.empty() || !peer.promotions.empty();
  context_.send(peer.address, Message::make<wire::NodeAnswer>([&](wire::NodeAnswer::Builder out) {
                  peer.hearer.stamp(out.initStamp(), has_news, wants_receipt);
                  fill_list(out.initGrants(peer.grants.size()), peer.grants, write);
                  fill_ids(out.initPromotions(peer.promotions.size()), peer.promotions);
                }));
  if (!has_news) return;
  peer.grants = std::vector<Container>();  // Unlike clear(), this frees the memory.
  peer.promotions.clear();
  nodes_to_confirm_.insert(position);
  receipts_.start();
}

void SchedulerMail::send(ApplicationId id, bool wants_receipt) {
  ApplicationPeer& peer = applications_.at(id);
  const bool has_news = peer.ledger || !peer.found.empty() || !peer.grants.empty() ||
                        !peer.promotions.empty() || !peer.preemptions.empty() || !peer.lost.empty();
  const auto write_placed = [this](const Container& grant, wire::Grant::Builder out) {
    const NodePeer& host = node(grant.node);
    write(grant, out);
    out.setNode(text_of(host.address));
    out.setNodeGeneration(host.generation);
    out.setRack(host.rack);
    if (!host.http_address.empty()) out.setNodeHttpAddress(host.http_address);
    out.setPriority(grant.priority());
    out.setGrantedAt(to_micros(grant.granted));
  };
  // Send nothing to an application that has not spoken yet: its snapshot's answer will have it all.
  if (peer.hearer.has_heard()) {
    context_.send(peer.address, Message::make<wire::ApplicationAnswer>([&](auto out) {
                    peer.hearer.stamp(out.initStamp(), has_news, wants_receipt);
                    if (peer.ledger) {
                      fill_list(out.initLedger(peer.ledger->size()), *peer.ledger, write_placed);
                    }
                    fill_list(out.initGrants(peer.grants.size()), peer.grants, write_placed);
                    fill_ids(out.initPromotions(peer.promotions.size()), peer.promotions);
                    fill_list(out.initPreemptions(peer.preemptions.size()), peer.preemptions,
                              write_preemption);
                    fill_ids(out.initLost(peer.lost.size()), peer.lost);
                    fill_list(out.initFound(peer.found.size()), peer.found, write_placed);
                    if (peer.node_changes_seen) {
                      write_cluster_status_(id, peer, out.initClusterStatus());
                      out.getClusterStatus().setApplications(std::ssize(applications_));
                    }
                    peer.node_changes_seen.reset();
                  }));
  }
  // A finished application can be forgotten: its finish is a snapshot, so a retry needs no state.
  if (peer.finished || peer.queue.empty()) {
    applications_.erase(id);
    return;
  }
  if (!has_news) return;
  peer.ledger.reset();
  peer.found.clear();
  peer.grants = std::vector<Container>();
  peer.promotions.clear();
  peer.preemptions.clear();
  peer.lost.clear();
  applications_to_confirm_.insert(id);
  receipts_.start();
}

}  // namespace heddle
