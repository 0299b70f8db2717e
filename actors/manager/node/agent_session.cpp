#include "actors/manager/node/agent_session.h"

#include "actors/manager/calls.h"
#include "actors/runtime/wire_values.h"
#include "messages/hadoop/tokens.h"
#include "messages/internal/runtime.capnp.h"

namespace heddle {
namespace {

// Nothing acknowledges the keys, so they are repeated now and then.
constexpr uint64_t kReportsBetweenKeys = 32;

void write_ring_of_node(wire::KeyRing::Reader ring, std::string_view node,
                        wire::KeyRing::Builder out) {
  using hadoop::KeyOfNode;
  if (ring.hasPrevious()) out.setPrevious(KeyOfNode(ring.getPrevious(), node).get());
  out.setCurrent(KeyOfNode(ring.getCurrent(), node).get());
  if (ring.hasNext()) out.setNext(KeyOfNode(ring.getNext(), node).get());
  out.setCurrentSince(ring.getCurrentSince());
  out.setNextSince(ring.getNextSince());
}

}  // namespace

AgentSession::AgentSession(Context& context, Alarm& alarm, const NodeSettings& settings)
    : context_(context),
      alarm_(alarm),
      settings_(settings),
      link_(ActorKind::link, context.self().name()),
      welcome_(context, alarm, link_),
      last_heard_(context.now()) {
  doubt();
}

bool AgentSession::receive(const Address& /*from*/, const Message& message) {
  switch (message.type()) {
    case kType<wire::LinkDown>:
      if (in_step_) context_.log(LogLevel::warning, "its link is down");
      doubt();
      return true;
    case kType<wire::LinkUp>:
      doubt();
      return true;
    case kType<wire::Register>:
      take_registration(message.as<wire::Register>());
      return true;
    case kType<wire::Report>:
      take_report(message.as<wire::Report>());
      return true;
    case kType<wire::NeedShipment>:
      context_.send(address_of(from_wire(message.as<wire::NeedShipment>().getApplication())),
                    message);
      return false;
    case kType<wire::Logs>:
      context_.send(client_at(message.as<wire::Logs>().getCall()),
                    Message::make<wire::Reply>(
                        [&](auto reply) { reply.setLogs(message.as<wire::Logs>().getChunks()); }));
      return false;
    default:
      return false;
  }
}

void AgentSession::doubt() {
  // With heartbeats off, as in a simulation, count the agent as heard from until now.
  if (in_step_ && environment_.options.heartbeat == Duration::zero()) last_heard_ = context_.now();
  in_step_ = false;
  nonce_ = context_.random() | 1;  // Never 0, which an agent sends to say that it has restarted.
  over_allocated_ = settings_.cluster().plan().over_allocation.enabled();
  welcome_.send(Message::make<wire::Welcome>([&](wire::Welcome::Builder welcome) {
    welcome.setClusterId(environment_.epoch.cluster_id);
    welcome.setEpoch(environment_.epoch.number);
    welcome.setNonce(nonce_);
    welcome.setHeartbeatMicros(environment_.options.heartbeat.count());
    welcome.setOverAllocated(over_allocated_);
  }));
}

void AgentSession::follow_settings() {
  if (over_allocated_ != settings_.cluster().plan().over_allocation.enabled()) doubt();
  if (in_step_) dismiss_if_kept_out();
}

void AgentSession::take_registration(wire::Register::Reader registration) {
  if (registration.getNonce() != nonce_) return;
  welcome_.delivered();
  in_step_ = true;
  sequence_ = 0;
  last_heard_ = context_.now();
  tick();
  if (dismiss_if_kept_out()) return;
  send_keys();
  news().registration = {.instance = registration.getInstance(),
                         .capacity = from_wire(registration.getCapacity()),
                         .label = registration.getLabel(),
                         .http_address = registration.getHttpAddress(),
                         .version = registration.getVersion()};
  take_health(registration.getHealth());
  for (const auto id : registration.getApplications()) news().applications.push_back(from_wire(id));
  take_containers(registration);
}

void AgentSession::take_report(wire::Report::Reader report) {
  if (!in_step_ || report.getNonce() != nonce_ || report.getSequence() != sequence_ + 1) {
    if (in_step_ || report.getNonce() == 0 || report.getNonce() == nonce_) doubt();
    return;
  }
  ++sequence_;
  last_heard_ = context_.now();
  if (dismiss_if_kept_out()) return;
  if (sequence_ % kReportsBetweenKeys == 0 || keys_sent_ != environment_.keys()) send_keys();
  if (report.hasHealth()) take_health(report.getHealth());
  take_containers(report);
  for (const auto idle : report.getIdleApplications()) {
    // An empty ContainerNews asks "have you ended?", and is answered only with a yes. An
    // application that has no actor has ended too.
    const ApplicationId id = from_wire(idle);
    if (!context_.send(address_of(id), Message::make<wire::ContainerNews>())) {
      send(application_ended(id));
    }
  }
}

void AgentSession::take_health(wire::AgentHealth::Reader health) {
  const bool well = health.getReport().size() == 0;
  own_health_ = {well ? NodeHealth::Verdict::ready : NodeHealth::Verdict::sick, health.getReport(),
                 time_from_micros(health.getReportedAt())};
}

template <class Reader>
void AgentSession::take_containers(Reader report) {
  NodeNews& out = news();
  if (report.hasUsage()) out.usage = Message::copy_of(report.getUsage());
  for (const auto status : report.getContainers()) {
    out.statuses.push_back(Message::copy_of(status));
    // Only an application with a master keeps files on the node after its containers end.
    const auto assignment = status.getAssignment();
    if (assignment.getAttempt() != 0) {
      out.applications.push_back(from_wire(assignment.getApplication()));
    }
  }
  for (const auto usage : report.getContainerUsage()) {
    out.container_usage.push_back(Message::copy_of(usage));
  }
}

bool AgentSession::dismiss_if_kept_out() {
  const std::string* const reason = settings_.dismissal();
  if (reason == nullptr) return false;
  send(Message::make<wire::Dismiss>([&](auto dismiss) { dismiss.setReason(*reason); }));
  return true;
}

void AgentSession::send_keys() {
  keys_sent_ = environment_.keys();
  if (!keys_sent_) return;
  const auto keys = keys_sent_->as<wire::TokenKeys>();
  send(Message::make<wire::NodeKeys>([&](wire::NodeKeys::Builder out) {
    out.setManagerId(environment_.epoch.timestamp);
    write_ring_of_node(keys.getContainer(), context_.self().name(), out.initContainer());
    write_ring_of_node(keys.getNode(), context_.self().name(), out.initNode());
  }));
}

void AgentSession::tick() {
  welcome_.tick();
  const Duration heartbeat = environment_.options.heartbeat;
  if (!in_step_ || heartbeat == Duration::zero()) return;
  const Time silent_at = last_heard_ + duration_cast<Duration>(heartbeat * kMissedHeartbeats);
  if (context_.now() < silent_at) return alarm_.set_for(silent_at);
  context_.log(LogLevel::warning, "missed three heartbeats, and takes no work until it reports");
  // If this tick is late because the manager was paused, don't count that toward the node's expiry.
  last_heard_ += context_.now() - silent_at;
  doubt();
}

std::optional<Time> AgentSession::silent_since() const {
  return in_step_ ? std::nullopt : std::optional(last_heard_);
}

NodeHealth AgentSession::health() const {
  if (in_step_) return own_health_;
  // A sick node stays sick while it is silent; otherwise masters would be told that it had
  // recovered.
  const bool sick = own_health_.verdict == NodeHealth::Verdict::sick;
  return {sick ? NodeHealth::Verdict::sick : NodeHealth::Verdict::unavailable,
          "Its agent is silent, or its link is down.", last_heard_};
}

}  // namespace heddle
