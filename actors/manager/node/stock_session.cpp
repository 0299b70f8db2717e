#include "actors/manager/node/stock_session.h"

#include <fmt/core.h>

#include "actors/manager/calls.h"
#include "actors/manager/node/stock_version.h"
#include "actors/manager/wire_lists.h"
#include "messages/hadoop/tokens.h"

namespace heddle {
namespace {

using StockAction = wire::StockAnswer::Action;

// Usage changes with every heartbeat and each change costs a publication, so it is only sampled.
constexpr Duration kBetweenUsages = std::chrono::seconds(5);

Message bare_answer(StockAction action, const std::string& why) {
  return Message::make<wire::StockAnswer>([&](wire::StockAnswer::Builder answer) {
    answer.setAction(action);
    answer.setDiagnostics(why);
  });
}

hadoop::KeyOfNode own_key(wire::MasterKey::Reader clusters, const Context& node) {
  return {clusters, node.self().name()};
}

// The key to send to a NodeManager that holds key `held`, if any. It accepts the last two keys that
// it was sent, so it gets the current one, and then the next before that starts signing.
std::optional<wire::MasterKey::Reader> key_to_tell(wire::KeyRing::Reader ring, int32_t held) {
  if (ring.hasNext() && held == hadoop::KeyOfNode::id_for(ring.getNext())) return std::nullopt;
  if (held != hadoop::KeyOfNode::id_for(ring.getCurrent())) return ring.getCurrent();
  return ring.hasNext() ? std::optional(ring.getNext()) : std::nullopt;
}

// The label in a registration or heartbeat. Null if that has no list of labels, or more than one.
template <class Reader>
std::optional<std::string> provided_label(Reader call) {
  if (!call.hasLabels() || call.getLabels().size() > 1) return std::nullopt;
  return call.getLabels().size() == 0 ? "" : call.getLabels()[0].cStr();
}

template <class Reader>
void judge_labels(Reader call, wire::StockAnswer::Builder answer) {
  answer.setLabelsAccepted(provided_label(call).has_value());
  if (call.getLabels().size() > 1) answer.setDiagnostics("A node can have one label only.");
}

void write_stock_id(const StockId& id, wire::StockContainerId::Builder out) {
  to_wire(id.application, out.initApplication());
  out.setAttempt(id.attempt);
  out.setNumber(id.container.value);
}

}  // namespace

StockSession::StockSession(Context& context, Alarm& alarm, const NodeSettings& settings,
                           const NodeMembership& membership)
    : context_(context), alarm_(alarm), settings_(settings), membership_(membership) {}

bool StockSession::is_for_it(const Message& message) {
  const uint64_t type = message.type();
  return type == kType<wire::StockHeartbeat> || type == kType<wire::StockRegistration> ||
         type == kType<wire::StockFarewell> || type == kType<wire::LaunchOutcome>;
}

bool StockSession::receive(const Address& from, const Message& message) {
  const Stage stage = stage_;
  if (message.type() == kType<wire::LaunchOutcome>) {
    containers_.take_outcome(message.as<wire::LaunchOutcome>());
  } else if (message.type() == kType<wire::StockFarewell>) {
    news().farewell = true;
    doubt();
    silent_ = true;
    context_.send(from, bare_answer(StockAction::NORMAL, ""));
  } else if (const std::string* const dismissal = settings_.dismissal()) {
    context_.send(from, bare_answer(StockAction::SHUT_DOWN, *dismissal));
  } else if (message.type() == kType<wire::StockHeartbeat>) {
    context_.send(from, answer_heartbeat(message.as<wire::StockHeartbeat>()));
  } else {
    context_.send(from, answer_registration(message.as<wire::StockRegistration>()));
  }
  pass_on_statuses();
  return std::exchange(changed_, false) || has_news() || stage != stage_;
}

// A NodeManager sends no instance id, so infer one: if it registers unasked, with no containers or
// applications, it has restarted without recovery and is a new instance.
uint64_t StockSession::instance_of(wire::StockRegistration::Reader registration) {
  const bool asked = stage_ == Stage::resyncing || stage_ == Stage::registered;
  const bool bare =
      registration.getContainers().size() == 0 && registration.getApplications().size() == 0;
  const NodeIdentity& known = membership_.identity();
  return known.stock && (asked || !bare) ? known.instance : context_.random();
}

Message StockSession::answer_registration(wire::StockRegistration::Reader registration) {
  if (const auto refusal = version_refusal(view(registration.getVersion()),
                                           settings_.cluster().configuration->site)) {
    context_.log(LogLevel::warning, *refusal);
    return bare_answer(StockAction::SHUT_DOWN, *refusal);
  }
  declared_capacity_ = told_capacity_ = from_wire(registration.getCapacity());
  news().registration = {.instance = instance_of(registration),
                         .capacity = declared_capacity_,
                         .label = provided_label(registration).value_or(""),
                         .stock = true,
                         .http_address = registration.getHttpAddress(),
                         .version = registration.getVersion()};
  stage_ = Stage::registered;
  response_id_ = 0;
  last_answer_ = {};
  heard();
  foreign_.start_over();
  for (const auto application : registration.getApplications()) {
    const ApplicationId id = from_wire(application);
    environment_.issued(id) ? news().applications.push_back(id) : foreign_.keeps_files_for(id);
  }
  take_containers(registration.getContainers());
  containers_.restate();
  return Message::make<wire::StockAnswer>([&](wire::StockAnswer::Builder answer) {
    judge_labels(registration, answer);
    write_new_capacity(answer);
    const auto keys = environment_.keys();
    if (!keys) return;
    answer.setContainerKey(
        own_key(keys->as<wire::TokenKeys>().getContainer().getCurrent(), context_).get());
    answer.setNodeKey(own_key(keys->as<wire::TokenKeys>().getNode().getCurrent(), context_).get());
  });
}

Message StockSession::answer_heartbeat(wire::StockHeartbeat::Reader heartbeat) {
  const bool registered = stage_ == Stage::registered || in_step();
  if (registered && heartbeat.getResponseId() == response_id_) {
    heard();
    stage_ = Stage::in_step;
    take_containers(heartbeat.getContainers());
    take_condition(heartbeat);
    response_id_ = response_id_after(response_id_);
    return last_answer_ = next_answer(heartbeat);
  }
  if (in_step() && response_id_after(heartbeat.getResponseId()) == response_id_) {
    // Our last answer was lost. The retry may carry newer content under the old id, so take its
    // finished containers, which the node may not list again.
    heard();
    for (const auto container : heartbeat.getContainers()) {
      const ApplicationId application = from_wire(container.getId().getApplication());
      if (container.getFinished() && environment_.issued(application) &&
          containers_.listed(container)) {
        news().applications.push_back(application);
      }
    }
    return last_answer_;
  }
  stage_ = Stage::resyncing;
  return bare_answer(StockAction::RESYNC,
                     registered
                         ? fmt::format("Its heartbeat follows answer {}, and the last was {}",
                                       heartbeat.getResponseId(), response_id_)
                         : "The manager needs it to register again");
}

void StockSession::take_containers(capnp::List<wire::StockContainer>::Reader containers) {
  std::vector<StockId> foreign;
  containers_.begin_round();
  for (const auto container : containers) {
    const ApplicationId application = from_wire(container.getId().getApplication());
    if (environment_.issued(application)) {
      if (containers_.listed(container)) news().applications.push_back(application);
    } else if (!container.getFinished()) {
      // Finished foreign containers are never acknowledged, so that YARN still gets them on a
      // rollback.
      foreign.push_back(from_wire(container.getId()));
    }
  }
  containers_.end_round();
  if (foreign_.take_running(std::move(foreign))) changed_ = true;
}

void StockSession::take_condition(wire::StockHeartbeat::Reader heartbeat) {
  if (auto label = provided_label(heartbeat); label && *label != membership_.identity().label) {
    news().label = std::move(label);
  }
  const auto health = heartbeat.getHealth();
  const auto verdict = health.getHealthy() ? NodeHealth::Verdict::ready : NodeHealth::Verdict::sick;
  // A new report time alone is not a change; it is published with the next change or tick.
  own_health_.reported_at = time_from_micros(health.getReportedAt());
  if (verdict != own_health_.verdict || view(health.getReport()) != own_health_.report) {
    own_health_.verdict = verdict;
    own_health_.report = health.getReport();
    changed_ = true;
  }
  const std::pair usage(heartbeat.getUsage().getMemoryMb(), heartbeat.getUsage().getMilliVcores());
  if (usage != usage_ && next_usage_ <= last_heard_) {
    usage_ = usage;
    next_usage_ = last_heard_ + kBetweenUsages;
    news().usage = Message::copy_of(heartbeat.getUsage());
  }
}

Message StockSession::next_answer(wire::StockHeartbeat::Reader heartbeat) {
  StockOrders orders;
  containers_.take_orders(orders);
  for (const ApplicationId id : std::exchange(ended_applications_, {})) {
    orders.ended_applications.push_back(id);
  }
  if (foreign_.take_orders(orders)) changed_ = true;
  return Message::make<wire::StockAnswer>([&](wire::StockAnswer::Builder answer) {
    answer.setResponseId(response_id_);
    judge_labels(heartbeat, answer);
    if (std::exchange(capacity_in_doubt_, false)) write_new_capacity(answer);
    fill_list(answer.initStop(orders.stop.size()), orders.stop, write_stock_id);
    fill_list(answer.initForget(orders.forget.size()), orders.forget, write_stock_id);
    fill_list(answer.initEndedApplications(orders.ended_applications.size()),
              orders.ended_applications, [](ApplicationId id, auto out) { to_wire(id, out); });
    const auto published = environment_.keys();
    if (!published) return;
    const auto keys = published->as<wire::TokenKeys>();
    if (const auto key = key_to_tell(keys.getContainer(), heartbeat.getContainerKeyId())) {
      answer.setContainerKey(own_key(*key, context_).get());
    }
    if (const auto key = key_to_tell(keys.getNode(), heartbeat.getNodeKeyId())) {
      answer.setNodeKey(own_key(*key, context_).get());
    }
  });
}

void StockSession::write_new_capacity(wire::StockAnswer::Builder answer) {
  NamedResources capacity = settings_.resized(declared_capacity_);
  if (capacity == told_capacity_) return;
  told_capacity_ = std::move(capacity);
  to_wire(told_capacity_, answer.initCapacity(told_capacity_.size()));
}

void StockSession::send(const Message& order) {
  switch (order.type()) {
    case kType<wire::Launch>:
      containers_.launch(order);
      break;
    case kType<wire::Stop>:
      containers_.stop(order.as<wire::Stop>());
      break;
    case kType<wire::Forget>:
      for (const uint64_t id : order.as<wire::Forget>().getContainers()) containers_.forget({id});
      break;
    case kType<wire::ApplicationEnded>: {
      const ApplicationId id = from_wire(order.as<wire::ApplicationEnded>().getApplication());
      if (!environment_.issued(id)) {
        foreign_.ended(id);
      } else if (stage_ >= Stage::registered) {
        // Otherwise the node lists the application when it registers.
        ended_applications_.insert(id);
      }
      break;
    }
    default:
      break;
  }
  pass_on_statuses();
}

void StockSession::pass_on_statuses() {
  for (Message& status : containers_.take_statuses()) news().statuses.push_back(std::move(status));
}

void StockSession::follow_settings() {
  capacity_in_doubt_ = true;
  foreign_.follow_settings();
}

void StockSession::heard() {
  last_heard_ = context_.now();
  if (!std::exchange(silent_, false)) return;
  changed_ = true;
  tick();
}

void StockSession::tick() {
  const Duration heartbeat = environment_.options.heartbeat;
  if (silent_ || heartbeat == Duration::zero()) return;
  const Time silent_at = last_heard_ + duration_cast<Duration>(heartbeat * kMissedHeartbeats);
  if (context_.now() < silent_at) return alarm_.set_for(silent_at);
  silent_ = true;
  if (!membership_.member()) return;
  context_.log(LogLevel::warning, "missed three heartbeats, and takes no work until it reports");
}

std::optional<Time> StockSession::silent_since() const {
  return silent_ ? std::optional(last_heard_) : std::nullopt;
}

NodeHealth StockSession::health() const {
  if (own_health_.verdict == NodeHealth::Verdict::sick) return own_health_;
  const auto unavailable = [this](std::string why) {
    return NodeHealth{NodeHealth::Verdict::unavailable, std::move(why), own_health_.reported_at};
  };
  if (silent_) return unavailable("Its NodeManager is silent.");
  if (!in_step()) return unavailable("Its NodeManager is registering.");
  return foreign_.runs() ? unavailable(foreign_.explanation()) : own_health_;
}

}  // namespace heddle
