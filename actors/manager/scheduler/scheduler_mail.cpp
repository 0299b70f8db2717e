#include "actors/manager/scheduler/scheduler_mail.h"

#include "actors/manager/addresses.h"
#include "actors/manager/wire_lists.h"
#include "policies/model/prefetch.h"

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

void write_grant(const Container& grant, wire::Grant::Builder out) {
  out.setSize(dense_wire(grant.size()));
  out.setContainer(grant.id.value);
  out.setAsk(static_cast<uint32_t>(grant.ask));
  out.setExecution(to_wire(grant.execution));
}

// Most lists get a few items, so they start with room for those.
template <class Item>
void append(std::vector<Item>& list, const Item& item) {
  constexpr size_t kUsualItems = 8;
  if (list.empty()) list.reserve(kUsualItems);
  list.push_back(item);
}

// Unlike clear(), this frees the memory, which adds up over thousands of peers.
template <class... Lists>
void discard(Lists&... lists) {
  ((lists = Lists()), ...);
}

}  // namespace

SchedulerMail::NodePeer& SchedulerMail::node(const Address& address) {
  NodePeer*& peer = nodes_by_address_[address];
  if (peer == nullptr) (peer = &nodes_.emplace_back())->address = address;
  return *peer;
}

void SchedulerMail::set_node_id(NodePeer& node, NodeId id) {
  node.id = id;
  const auto position = static_cast<size_t>(id);
  if (position >= nodes_by_id_.size()) nodes_by_id_.resize(position + 1);
  nodes_by_id_[position] = &node;
}

SchedulerMail::NodePeer* SchedulerMail::find_listed(uint32_t number) {
  if (number >= nodes_by_number_.size()) nodes_by_number_.resize(number + 1);
  NodePeer*& peer = nodes_by_number_[number];
  if (peer != nullptr) return peer;
  const auto known = nodes_by_address_.find(directory_[number].address);
  return known == nodes_by_address_.end() ? nullptr : peer = known->second;
}

SchedulerMail::ApplicationPeer& SchedulerMail::application(ApplicationId id) {
  const auto [entry, added] = applications_.try_emplace(id);
  if (added) entry->second.address = address_of(entry->second.id = id);
  return entry->second;
}

SchedulerMail::ApplicationPeer* SchedulerMail::find(ApplicationId id) {
  const auto entry = applications_.find(id);
  return entry == applications_.end() ? nullptr : &entry->second;
}

std::string SchedulerMail::queue_of(ApplicationId id) const {
  const auto entry = applications_.find(id);
  return entry == applications_.end() ? "" : entry->second.queue;
}

SchedulerMail::NodePeer& SchedulerMail::answer(NodePeer& peer) {
  if (!std::exchange(peer.is_to_be_answered, true)) nodes_to_answer_.push_back(&peer);
  return peer;
}

SchedulerMail::ApplicationPeer& SchedulerMail::answer(ApplicationPeer& peer) {
  if (!std::exchange(peer.is_to_be_answered, true)) applications_to_answer_.push_back(peer.id);
  return peer;
}

template <class Key>
void SchedulerMail::begin_hold(Peer& peer, Key key, Holds<Key>& holds) {
  // Holds that begin close together end together, so that they share a timer.
  const Time earliest = context_.now() + holds.longest;
  const bool joins = !holds.deadlines.empty() && holds.deadlines.back().first >= earliest;
  peer.held_until = joins ? holds.deadlines.back().first : earliest + holds.longest / 8;
  if (holds.deadlines.empty()) alarm_.set_for(peer.held_until);
  holds.deadlines.emplace_back(peer.held_until, key);
}

template <class Key>
void SchedulerMail::end_holds(Holds<Key>& holds) {
  if (holds.deadlines.empty()) return;
  for (const Time now = context_.now(); !holds.deadlines.empty(); holds.deadlines.pop_front()) {
    const auto [deadline, key] = holds.deadlines.front();
    if (now < deadline) return alarm_.set_for(deadline);
    auto* const peer = find(key);
    if (peer != nullptr && peer->held_until == deadline && !peer->is_to_be_answered)
      send(*peer, false);
  }
}

void SchedulerMail::hold(NodePeer& peer) {
  if (peer.is_to_be_answered || peer.held_until != Time::max()) return;
  begin_hold(peer, &peer, peer.traits.kind == NodeKind::stock ? stock_holds_ : agent_holds_);
}

void SchedulerMail::hold(ApplicationPeer& peer) {
  if (peer.is_to_be_answered || peer.held_until != Time::max()) return;
  peer.polls = sessions_.announce_news(peer.address);
  begin_hold(peer, peer.id, peer.polls ? master_holds_ : job_holds_);
}

void SchedulerMail::prefetch(NodeId node, ApplicationId application) {
  heddle::prefetch(*nodes_by_id_.at(static_cast<size_t>(node)));
  if (const ApplicationPeer* const owner = find(application)) heddle::prefetch(*owner);
}

void SchedulerMail::add_grant(const Container& container) {
  NodePeer& host = *nodes_by_id_.at(static_cast<size_t>(container.node));
  append(host.grants, container);
  // A stock node needs its copy early only for a launch by the manager, which is a master's.
  host.traits.kind == NodeKind::stock && !container.master() ? hold(host) : void(answer(host));
  ApplicationPeer& owner = application(container.application);
  append(owner.grants, container);
  hold(owner);
  if (!owner.polls) answer(owner);
}

void SchedulerMail::pass_on(const NodePeer& from,
                            capnp::List<wire::ContainerChange>::Reader changes) {
  if (from.listing == nullptr) return;
  for (const auto change : changes) {
    if (const auto* const owner = find({change.getClusterTimestamp(), change.getSequence()}))
      heddle::prefetch(*owner);
  }
  for (const auto change : changes) {
    ApplicationPeer& owner = application({change.getClusterTimestamp(), change.getSequence()});
    owner.changes.add(from.listing->number, change);
    hold(owner);
  }
}

void SchedulerMail::pass_on(capnp::List<wire::CommittedOutcome>::Reader outcomes) {
  for (const auto outcome : outcomes) {
    if (const NodePeer* const peer = find_listed(outcome.getNode())) heddle::prefetch(*peer);
  }
  for (const auto outcome : outcomes) add_committed(outcome.getNode(), {outcome.getContainer()});
}

void SchedulerMail::add_committed(uint32_t node, ContainerId container) {
  NodePeer* const peer = find_listed(node);
  if (peer == nullptr) return;
  append(peer->committed, container);
  hold(*peer);
}

void SchedulerMail::take_receipt(const Address& from, wire::Stamp::Reader stamp) {
  if (from.kind() == ActorKind::node) return node(from).hearer.take_receipt(stamp);
  if (auto* const peer = find(parse_application_id(from.name()).value()))
    peer->hearer.take_receipt(stamp);
}

void SchedulerMail::flush() {
  // Nodes first, so that a node has its copy of a grant before the launch reaches it.
  for (NodePeer* node : nodes_to_answer_) send(*node, false);
  nodes_to_answer_.clear();
  for (const ApplicationId id : applications_to_answer_) send(applications_.at(id), false);
  applications_to_answer_.clear();
}

// Passes over peers that the next flush() answers anyway, or whose news is recent: most of those
// acknowledge it in their next message.
template <class Key>
void SchedulerMail::ask_for_receipts(std::vector<Key>& unconfirmed) {
  for (const Key key : std::exchange(unconfirmed, {})) {
    auto* const peer = find(key);
    if (peer == nullptr) continue;
    peer->is_to_be_confirmed = peer->hearer.awaits_receipt() && context_.exists(peer->address);
    if (!peer->is_to_be_confirmed) continue;
    unconfirmed.push_back(key);
    if (peer->hearer.is_overdue() && !peer->is_to_be_answered) send(*peer, true);
  }
}

void SchedulerMail::tick() {
  end_holds(agent_holds_);
  end_holds(stock_holds_);
  end_holds(job_holds_);
  end_holds(master_holds_);
  if (!receipts_.due()) return;
  ask_for_receipts(nodes_to_confirm_);
  ask_for_receipts(applications_to_confirm_);
  if (nodes_to_confirm_.empty() && applications_to_confirm_.empty()) receipts_.stop();
}

void SchedulerMail::send(NodePeer& peer, bool wants_receipt) {
  const bool has_news = !peer.grants.empty() || !peer.promotions.empty();
  context_.send(peer.address, Message::make<wire::NodeAnswer>([&](wire::NodeAnswer::Builder out) {
                  peer.hearer.stamp(out.initStamp(), has_news, wants_receipt);
                  fill_list(out.initGrants(peer.grants.size()), peer.grants, write_grant);
                  fill_ids(out.initPromotions(peer.promotions.size()), peer.promotions);
                  fill_ids(out.initCommitted(peer.committed.size()), peer.committed);
                }));
  peer.is_to_be_answered = false;
  peer.held_until = Time::max();
  discard(peer.grants, peer.promotions, peer.committed);
  if (!has_news) return;
  if (!std::exchange(peer.is_to_be_confirmed, true)) nodes_to_confirm_.push_back(&peer);
  receipts_.start();
}

void SchedulerMail::send_changes(ApplicationPeer& peer) {
  if (peer.changes.empty()) return;
  const Message message = peer.changes.take();
  if (context_.send(peer.address, message)) return;
  // An application with no actor is settled, and needs no outcome.
  for (const auto change : message.as<wire::ContainerChanges>().getChanges()) {
    if (change.getPhase() == wire::ContainerStatus::Phase::FINISHED)
      add_committed(change.getNode(), {change.getContainer()});
  }
}

void SchedulerMail::send(ApplicationPeer& peer, bool wants_receipt) {
  // These go first, since the answer lets a waiting poll be answered.
  send_changes(peer);
  const bool has_news = peer.ledger || !peer.found.empty() || !peer.grants.empty() ||
                        !peer.promotions.empty() || !peer.preemptions.empty() || !peer.lost.empty();
  const auto write_placed = [this](const Container& grant, wire::Grant::Builder out) {
    const NodePeer& host = node(grant.node);
    write_grant(grant, out);
    out.setNode(host.listing->number);
    out.setNodeGeneration(host.generation);
    out.setPriority(grant.priority());
    out.setGrantedAt(to_micros(grant.granted));
  };
  const bool is_due = std::exchange(peer.is_to_be_answered, false) || has_news || wants_receipt;
  peer.held_until = Time::max();
  // Send nothing to an application that has not spoken yet: its snapshot's answer will have it all.
  if (is_due && peer.hearer.has_heard()) {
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
                      write_cluster_status_(peer.id, peer, out.initClusterStatus());
                      out.getClusterStatus().setApplications(std::ssize(applications_));
                    }
                    peer.node_changes_seen.reset();
                  }));
  }
  // A finished application can be forgotten: its finish is a snapshot, so a retry needs no state.
  if (peer.finished || peer.queue.empty()) {
    applications_.erase(ApplicationId(peer.id));
    return;
  }
  if (!has_news) return;
  discard(peer.ledger, peer.found, peer.grants, peer.promotions, peer.preemptions, peer.lost);
  if (!std::exchange(peer.is_to_be_confirmed, true)) applications_to_confirm_.push_back(peer.id);
  receipts_.start();
}

}  // namespace heddle
