#include "actors/manager/node/node_reporter.h"

#include <algorithm>

#include "actors/manager/node/status_wire.h"
#include "actors/manager/wire_lists.h"
#include "actors/runtime/wire_values.h"

namespace heddle {

Speaker::Heard NodeReporter::take_answer(wire::NodeAnswer::Reader answer) {
  const Speaker::Heard heard = speaker_.hear(answer.getStamp());
  if (heard.news) {
    using Granted = NodeContainerTable::Granted;
    const bool of_snapshot = heard.answered && answer.getStamp().getSequence() == 1;
    for (const auto grant : answer.getGrants()) {
      containers_.grant({grant.getContainer()}, from_wire(grant.getSize()),
                        from_wire(grant.getExecution()),
                        of_snapshot ? Granted::in_snapshot : Granted::by_decision);
    }
    for (const uint64_t id : answer.getPromotions()) containers_.promote({id});
  }
  for (const uint64_t id : answer.getCommitted()) containers_.prefetch({id});
  for (const uint64_t id : answer.getCommitted()) containers_.commit({id});
  if (heard.answered) {
    containers_.ledger_answered();
    reconciler_.changes_answered();
    acknowledged_ = told_;
  }
  return heard;
}

void NodeReporter::tick() {
  speaker_.tick();
  publisher_.tick();
}

bool NodeReporter::closed_to_grants() const {
  return speaker_.can_speak() && !speaker_.owes_snapshot() &&
         acknowledged_.state == wire::NodeState::DECOMMISSIONING;
}

void NodeReporter::report(const NodeSession& session) {
  // The first update after the node reports must be a snapshot, since the scheduler replaces the
  // stored containers with its list.
  if (session.in_step() && !std::exchange(reported_, true)) owe_snapshot();
  const NodeHealth health = session.health();
  if (membership_.record().known && membership_.stored() && speaker_.can_speak())
    update_scheduler(health, session.offer());
  if (publisher_.idle()) publish(health, session.offer());
}

// A silent node is not UNHEALTHY to masters, because MapReduce reruns all that such a node ran.
wire::NodeState NodeReporter::state_for_masters(const NodeHealth& health) const {
  using State = wire::NodeState;
  if (membership_.record().member()) {
    if (settings_.drain_deadline()) return State::DECOMMISSIONING;
    return health.verdict == NodeHealth::Verdict::sick ? State::UNHEALTHY : State::RUNNING;
  }
  if (settings_.drain_deadline() || settings_.dismissal() != nullptr) return State::DECOMMISSIONED;
  return membership_.record().shut_down ? State::SHUTDOWN : State::LOST;
}

// Lists show RUNNING or DECOMMISSIONING only once the scheduler has acknowledged it, so that a
// client that sees the state can rely on its effect.
wire::NodeState NodeReporter::state_for_lists(const NodeHealth& health) const {
  using State = wire::NodeState;
  if (!membership_.record().member()) return state_for_masters(health);
  if (acknowledged_.state == State::DECOMMISSIONING) return State::DECOMMISSIONING;
  if (!acknowledged_.reported || !acknowledged_.member) return State::NEW;
  return health.verdict == NodeHealth::Verdict::ready ? State::RUNNING : State::UNHEALTHY;
}

void NodeReporter::update_scheduler(const NodeHealth& health, const NodeOffer& offer) {
  const NodeIdentity& identity = membership_.record().identity;
  NodeFacts facts{
      .member = membership_.record().member(),
      .reported = reported_,
      .takes_work = health.verdict == NodeHealth::Verdict::ready && !settings_.drain_deadline(),
      .takes_opportunistic = !identity.stock && !use_.under_pressure,
      .state = state_for_masters(health),
      .capacity = settings_.capacity(),
      .rack = settings_.rack(),
      .label = settings_.label(),
      .offers = offer.names,
      .drain_deadline = settings_.drain_deadline()};
  const bool snapshot = speaker_.owes_snapshot();
  if (!snapshot && facts == told_ && !containers_.has_ledger_changes()) return;
  speaker_.speak<wire::NodeUpdate>([&](wire::NodeUpdate::Builder update) {
    update.setGeneration(membership_.record().generation);
    update.setMember(facts.member);
    update.setReported(facts.reported);
    update.setState(facts.state);
    write_containers(snapshot, update);
    if (!snapshot && facts == told_) return;
    update.setTakesWork(facts.takes_work);
    update.setTakesOpportunistic(facts.takes_opportunistic);
    update.setCapacity(dense_wire(facts.capacity));
    update.setRack(facts.rack);
    update.setLabel(facts.label);
    update.setStock(identity.stock);
    to_wire(facts.offers, update.initOffers(facts.offers.size()));
    if (facts.drain_deadline.value_or(Time::max()) != Time::max())
      update.setDrainDeadline(to_micros(*facts.drain_deadline));
    update.setHttpAddress(identity.http_address);
  });
  if (facts != told_) compared_at_ = {};
  told_ = std::move(facts);
}

void NodeReporter::write_containers(bool snapshot, wire::NodeUpdate::Builder update) {
  if (snapshot) {
    const std::vector<ContainerId> running = containers_.running();
    fill_list(update.initRunning(running.size()), running, [this](ContainerId id, auto out) {
      write_assignment(containers_.find(id)->status, settings_.types(), out);
    });
  }
  const std::vector<const ContainerStatus*> changes = reconciler_.take_changes();
  fill_list(update.initChanges(changes.size()), changes,
            [](const ContainerStatus* status, auto out) { write_change(*status, out); });
  const auto [released, usage] = containers_.take_ledger_changes(snapshot);
  fill_ids(update.initReleased(released.size()), released);
  fill_list(update.initUsage(usage.size()), usage, [](const ContainerUsage& each, auto out) {
    out.setContainer(each.id.value);
    out.setMemoryMb(each.memory_mb);
    out.setMilliVcores(each.milli_vcores);
  });
}

void NodeReporter::publish(const NodeHealth& health, const NodeOffer& offer) {
  if (!membership_.record().known) {
    if (std::exchange(gone_, true) && published_) return;
    published_ = Message::make<wire::NodeReport>();
    return publisher_.publish([](auto publication) { publication.setNodeGone(); });
  }
  gone_ = false;
  const wire::NodeState state = state_for_lists(health);
  const Time rested = compared_at_ + publisher_.rest();
  if (published_ && state == published_state_ && context_.now() < rested) {
    return alarm_.set_for(rested);
  }
  published_state_ = state;
  compared_at_ = context_.now();
  const Message report =
      Message::make<wire::NodeReport>([&](auto out) { write_report(health, offer, out); });
  if (published_ && std::ranges::equal(report.bytes(), published_.bytes())) return;
  published_ = report;
  publisher_.publish([&](auto publication) { publication.setNode(report.as<wire::NodeReport>()); });
}

void NodeReporter::write_report(const NodeHealth& health, const NodeOffer& offer,
                                wire::NodeReport::Builder out) const {
  const ResourceTypes& types = settings_.types();
  const auto& guaranteed = containers_.load(ExecutionType::guaranteed);
  const auto& opportunistic = containers_.load(ExecutionType::opportunistic);
  out.setName(std::string(context_.self().name()));
  out.setState(state_for_lists(health));
  out.setRack(settings_.rack());
  out.setLabel(settings_.label());
  to_wire(types.named(settings_.capacity()), out.initCapacity(types.size()));
  to_wire(types.named(guaranteed.resources), out.initGuaranteed(types.size()));
  to_wire(types.named(opportunistic.resources), out.initOpportunistic(types.size()));
  out.setGuaranteedContainers(guaranteed.containers);
  out.setOpportunisticContainers(opportunistic.containers);
  out.setStock(membership_.record().identity.stock);
  out.setHttpAddress(membership_.record().identity.http_address);
  out.setVersion(membership_.record().identity.version);
  if (!membership_.record().member()) {
    if (settings_.drain_deadline()) out.setHealthReport("Drained" + settings_.drain_credit() + ".");
    if (const std::string* const reason = settings_.dismissal()) out.setHealthReport(*reason);
    return out.setHealthReportedAt(to_micros(membership_.record().left_at.value_or(Time{})));
  }
  const bool only_drains = settings_.drain_deadline() && health.report.empty();
  out.setHealthReport(only_drains ? "Draining" + settings_.drain_credit() + "." : health.report);
  out.setHealthReportedAt(to_micros(health.reported_at));
  to_wire(offer.names, out.initOffers(offer.names.size()));
  to_wire(offer.notices, out.initNotices(offer.notices.size()));
  out.setMeasuredMemoryMb(use_.memory_mb);
  out.setMeasuredMilliVcores(use_.milli_vcores);
}

}  // namespace heddle
