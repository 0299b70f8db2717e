#include "actors/manager/node/stock_session.h"

#include <fmt/core.h>

#include "actors/manager/addresses.h"
#include "actors/manager/admin_records.h"
#include "actors/manager/calls.h"
#include "actors/manager/container_orders.h"
#include "actors/manager/node/status_wire.h"
#include "actors/manager/node/swap_actor.h"
#include "actors/manager/sessions/session_watch.h"
#include "actors/manager/wire_lists.h"
#include "actors/runtime/wire_values.h"
#include "messages/hadoop/release.h"
#include "messages/hadoop/tokens.h"
#include "policies/config/keys/node_keys.h"
#include "policies/model/prefetch.h"
#include "policies/node/stock_version.h"

namespace heddle {
namespace {

using StockAction = wire::StockAnswer::Action;

// Usage changes with every heartbeat and each change costs a publication, so it is only sampled.
constexpr Duration kBetweenUsages = std::chrono::seconds(5);

hadoop::KeyOfNode own_key(wire::MasterKey::Reader cluster_key, const Context& node) {
  return {cluster_key, node.self().name()};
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

void write_stock_signal(const Message& order, wire::StockSignal::Builder out) {
  const auto signal = order.as<wire::Signal>();
  write_stock_id({from_wire(signal.getApplication()), signal.getAttempt(), {signal.getContainer()}},
                 out.initContainer());
  out.setCommand(signal.getCommand());
}

FullContainerId id_of(wire::StockContainer::Reader container) {
  return read_stock_id(container.getId());
}

}  // namespace

StockSession::StockSession(Context& context, Alarm& alarm, const NodeSettings& settings,
                           const Membership& membership, const Epoch& epoch, const LiveKeys& keys,
                           const SharedSessions& sessions, Duration heartbeat,
                           Duration swap_patience)
    : context_(context),
      alarm_(alarm),
      settings_(settings),
      membership_(membership),
      epoch_(epoch),
      keys_(keys),
      heartbeat_(heartbeat),
      swap_patience_(swap_patience),
      session_(sessions, context.self()),
      foreign_(std::string(context.self().name()), std::string(host_of(context.self().name()))) {
  follow_settings();
  if (heartbeat > Duration::zero())
    ensure_session_watch(context, sessions, silence_limit(heartbeat));
}

bool StockSession::is_for_it(const Message& message) {
  const uint64_t type = message.type();
  return type == kType<wire::StockHeartbeat> || type == kType<wire::StockRegistration> ||
         type == kType<wire::StockFarewell> || type == kType<wire::LaunchOutcome> ||
         type == kType<wire::SessionSilent>;
}

bool StockSession::receive(const Address& from, const Message& message) {
  heddle::prefetch(*this);
  const Stage stage = stage_;
  take_session_back();
  if (message.type() == kType<wire::SessionSilent>) {
    tick();
    changed_ = true;
  } else if (message.type() == kType<wire::LaunchOutcome>) {
    launches_.take_outcome(message.as<wire::LaunchOutcome>());
  } else if (message.type() == kType<wire::StockFarewell>) {
    news().farewell = changed_ = silent_ = true;
    resync();
    context_.send(from, bare_answer(StockAction::NORMAL, ""));
  } else if (const std::string* const dismissal = settings_.dismissal()) {
    context_.send(from, bare_answer(StockAction::SHUT_DOWN, *dismissal));
  } else if (message.type() == kType<wire::StockHeartbeat>) {
    take_heartbeat(from, message);
  } else {
    context_.send(from, answer_registration(message.as<wire::StockRegistration>()));
  }
  return std::exchange(changed_, false) || stage != stage_;
}

Message StockSession::bare_answer(StockAction action, const std::string& why) const {
  return Message::make<wire::StockAnswer>([&](wire::StockAnswer::Builder answer) {
    answer.setAction(action);
    answer.setDiagnostics(why);
    answer.setHeartbeatMicros(heartbeat_.count());
  });
}

Message StockSession::answer_registration(wire::StockRegistration::Reader registration) {
  const std::string minimum =
      settings_.cluster().configuration->site.get(keys::kMinimumNodeVersion);
  if (const auto refusal =
          version_refusal(view(registration.getVersion()), minimum, kHadoopRelease)) {
    context_.log(LogLevel::warning, *refusal);
    return bare_answer(StockAction::SHUT_DOWN, *refusal);
  }
  const bool same_instance = is_same_stock_instance(
      membership_, stage_ == Stage::resyncing || stage_ == Stage::registered,
      registration.getContainers().size() + registration.getApplications().size() != 0);
  declared_capacity_ = told_capacity_ = from_wire(registration.getCapacity());
  news().registration = {
      .instance = same_instance ? membership_.identity.instance : context_.random(),
      .capacity = declared_capacity_,
      .label = provided_label(registration).value_or(""),
      .stock = true,
      .http_address = registration.getHttpAddress(),
      .version = registration.getVersion()};
  stage_ = Stage::registered;
  changed_ = true;
  response_id_ = 0;
  last_answer_ = {};
  heard();
  std::set<ApplicationId> foreign;
  for (const auto application : registration.getApplications()) {
    const ApplicationId id = from_wire(application);
    if (epoch_.issued(id)) {
      news().containers.applications.push_back(id);
    } else {
      foreign.insert(id);
    }
  }
  foreign_.take_applications(std::move(foreign));
  take_list(registration.getContainers(), ContainerUpdate::Scope::registration);
  return Message::make<wire::StockAnswer>([&](wire::StockAnswer::Builder answer) {
    judge_labels(registration, answer);
    write_new_capacity(answer);
    const auto keys = keys_.get();
    if (!keys) return;
    answer.setContainerKey(
        own_key(keys->as<wire::TokenKeys>().getContainer().getCurrent(), context_).get());
    answer.setNodeKey(own_key(keys->as<wire::TokenKeys>().getNode().getCurrent(), context_).get());
  });
}

void StockSession::take_heartbeat(const Address& from, const Message& message) {
  const auto heartbeat = message.as<wire::StockHeartbeat>();
  const bool registered = stage_ == Stage::registered || in_step();
  if (registered && heartbeat.getResponseId() == response_id_) {
    heard();
    stage_ = Stage::in_step;
    take_list(heartbeat.getContainers(), ContainerUpdate::Scope::all);
    take_condition(heartbeat);
    order_foreign_work();
    unanswered_ = {from, message};
  } else if (in_step() && response_id_after(heartbeat.getResponseId()) == response_id_) {
    // Our last answer was lost. The retry may carry newer content under the old id, so take its
    // finished containers, which the node may not list again.
    heard();
    for (const auto container : heartbeat.getContainers()) {
      const FullContainerId id = id_of(container);
      if (container.getFinished() && epoch_.issued(id.application)) take_container(container, id);
    }
    context_.send(from, last_answer_);
  } else {
    const std::string why =
        registered ? fmt::format("Its heartbeat follows answer {}, and the last was {}",
                                 heartbeat.getResponseId(), response_id_)
                   : "The manager needs it to register again";
    // Nobody waits for the answer to a late copy of a call that has had one.
    if (context_.send(from, bare_answer(StockAction::RESYNC, why))) stage_ = Stage::resyncing;
  }
}

void StockSession::take_list(capnp::List<wire::StockContainer>::Reader containers,
                             ContainerUpdate::Scope scope) {
  ContainerUpdate& update = news().containers;
  update.scope = scope;
  update.statuses.reserve(containers.size());
  std::vector<FullContainerId> foreign;
  for (const auto container : containers) {
    const FullContainerId id = id_of(container);
    if (epoch_.issued(id.application)) {
      take_container(container, id);
    } else if (!container.getFinished()) {
      // Finished foreign containers are never acknowledged, so that YARN still gets them on a
      // rollback.
      foreign.push_back(id);
    }
  }
  launches_.follow_up(update.launches_failed);
  take_foreign(std::move(foreign));
}

void StockSession::take_container(wire::StockContainer::Reader container,
                                  const FullContainerId& id) {
  using Phase = ContainerStatus::Phase;
  launches_.end(id.container);
  const Time now = last_heard_;
  const int64_t created_at = container.getCreatedAt();
  const Time created = created_at == 0 ? now : time_from_micros(created_at);
  // A NodeManager knows no generation. A registration takes effect only after this, so the
  // containers that a lost node brings back get the outdated one, and are stopped.
  ContainerStatus& status = news().containers.statuses.emplace_back(
      ContainerStatus{.container = {.id = id.container,
                                    .application = id.application,
                                    .granted = created,
                                    .spec = spec_of(container)},
                      .node_generation = membership_.generation,
                      .attempt = id.attempt,
                      .phase = container.getFinished() ? Phase::finished : Phase::running,
                      .started_at = created});
  if (!status.finished()) return;
  status.finished_at = now;
  status.set_outcome({container.getExitStatus(), container.getDiagnostics()});
  outbox_.stop.erase(id);
}

std::shared_ptr<const ContainerSpec> StockSession::spec_of(wire::StockContainer::Reader container) {
  const Resources size = from_wire(container.getSize());
  const std::string_view label = view(container.getLabel());
  if (!last_spec_ || last_spec_->size != size || last_spec_->label != label ||
      last_spec_->priority != container.getPriority()) {
    last_spec_ = specs_.share(
        {.size = size, .label = std::string(label), .priority = container.getPriority()});
  }
  return last_spec_;
}

void StockSession::take_foreign(std::vector<FullContainerId> running) {
  const bool ran = foreign_.runs();
  if (foreign_.take_running(std::move(running))) changed_ = true;
  if (ran == foreign_.runs()) return;
  record_event(context_, "swap",
               fmt::format("{}: {}", context_.self().name(),
                           ran ? "YARN's containers have ended." : foreign_.explanation()));
}

void StockSession::order_foreign_work() {
  const auto [stop, ended] = foreign_.take_orders();
  outbox_.stop.insert(stop.begin(), stop.end());
  outbox_.ended_applications.insert(ended.begin(), ended.end());
  if (!ended.empty()) changed_ = true;
  if (!holds_foreign_work() || context_.now() < next_swap_question_) return;
  next_swap_question_ = context_.now() + swap_patience_ / 10;
  ask_which_have_ended(context_, foreign_, swap_patience_);
}

void StockSession::take_condition(wire::StockHeartbeat::Reader heartbeat) {
  if (auto label = provided_label(heartbeat); label && *label != membership_.identity.label) {
    news().label = std::move(label);
    changed_ = true;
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
  const MeasuredUse use{heartbeat.getUsedMemoryMb(), heartbeat.getUsedMilliVcores()};
  if (use != use_ && next_use_ <= last_heard_) {
    news().use = use_ = use;
    next_use_ = last_heard_ + kBetweenUsages;
    changed_ = true;
  }
}

void StockSession::reply(bool has_repeats) {
  const auto call = std::exchange(unanswered_, std::nullopt);
  if (!call) return;
  const auto heartbeat = call->second.as<wire::StockHeartbeat>();
  const Outbox orders = std::exchange(outbox_, {});
  const uint64_t keys_version = keys_.version();
  response_id_ = response_id_after(response_id_);
  last_answer_ = Message::make<wire::StockAnswer>([&](wire::StockAnswer::Builder answer) {
    answer.setResponseId(response_id_);
    answer.setHeartbeatMicros(heartbeat_.count());
    judge_labels(heartbeat, answer);
    if (std::exchange(capacity_in_doubt_, false)) write_new_capacity(answer);
    fill_list(answer.initStop(orders.stop.size()), orders.stop,
              write_stock_id<wire::StockContainerId::Builder>);
    fill_list(answer.initForget(orders.forget.size()), orders.forget,
              write_stock_id<wire::StockContainerId::Builder>);
    fill_list(answer.initEndedApplications(orders.ended_applications.size()),
              orders.ended_applications, [](ApplicationId id, auto out) { to_wire(id, out); });
    if (!orders.signals.empty())
      fill_list(answer.initSignals(orders.signals.size()), orders.signals, write_stock_signal);
    const auto published = keys_.get();
    if (!published) return;
    const auto keys = published->as<wire::TokenKeys>();
    if (const auto key = key_to_tell(keys.getContainer(), heartbeat.getContainerKeyId())) {
      answer.setContainerKey(own_key(*key, context_).get());
    }
    if (const auto key = key_to_tell(keys.getNode(), heartbeat.getNodeKeyId())) {
      answer.setNodeKey(own_key(*key, context_).get());
    }
  });
  const auto answer = last_answer_.as<wire::StockAnswer>();
  const bool said_nothing =
      orders.empty() && !answer.hasCapacity() && !answer.hasContainerKey() && !answer.hasNodeKey();
  if (said_nothing && !has_repeats && in_step() && launches_.idle() && !holds_foreign_work() &&
      !foreign_.runs()) {
    CallDigest digest = digest_of_heartbeat(call->second, settings_.version(), keys_version);
    // Usage that came too soon to be sampled is still news when it is due.
    if (use_ != MeasuredUse{heartbeat.getUsedMemoryMb(), heartbeat.getUsedMilliVcores()})
      digest.figures = 0;
    session_.lend({response_id_, digest, next_use_, last_heard_, last_answer_});
  }
  context_.send(call->first, last_answer_);
}

void StockSession::take_session_back() {
  std::optional<Sessions::Loan> loan = session_.take_back();
  if (!loan) return;
  response_id_ = loan->response_id;
  last_answer_ = std::move(loan->answer);
  last_heard_ = loan->last_heard;
  if (heartbeat_ > Duration::zero()) alarm_.set_for(last_heard_ + silence_limit(heartbeat_));
}

void StockSession::resync() {
  take_session_back();
  stage_ = Stage::unregistered;
}

void StockSession::write_new_capacity(wire::StockAnswer::Builder answer) {
  NamedResources capacity =
      capacity_in_force(settings_.cluster(), context_.self().name(), declared_capacity_);
  if (capacity == told_capacity_) return;
  told_capacity_ = std::move(capacity);
  to_wire(told_capacity_, answer.initCapacity(told_capacity_.size()));
}

void StockSession::launch(const Message& launch) {
  take_session_back();
  ContainerUpdate& update = news().containers;
  for (const auto assignment : launch.as<wire::Launch>().getContainers()) {
    ContainerStatus status = read_assignment(assignment, settings_.types(), specs_);
    status.phase = ContainerStatus::Phase::starting;
    launches_.begin(status.container.id, launch, update.launches_failed);
    update.launches_begun.push_back(std::move(status));
  }
}

void StockSession::stop(const StopOrder& order) {
  take_session_back();
  if (!launches_.end(order.id.container)) outbox_.stop.insert(order.id);
}

void StockSession::forget(std::span<const FullContainerId> containers) {
  take_session_back();
  outbox_.forget.insert(outbox_.forget.end(), containers.begin(), containers.end());
}

void StockSession::end_application(ApplicationId id) {
  take_session_back();
  if (!epoch_.issued(id)) return foreign_.end_application(id);
  // A node that is not registered will list the application when it registers.
  if (stage_ >= Stage::registered) outbox_.ended_applications.insert(id);
}

void StockSession::signal(const Message& order) {
  constexpr size_t kMostSignalsWaiting = 1024;
  take_session_back();
  if (outbox_.signals.size() < kMostSignalsWaiting) outbox_.signals.push_back(order);
}

void StockSession::follow_settings() {
  take_session_back();
  capacity_in_doubt_ = true;
  foreign_.set_consent(settings_.cluster().configuration->site.get(keys::kStopForeignContainersOn));
}

void StockSession::heard() {
  last_heard_ = context_.now();
  if (!std::exchange(silent_, false)) return;
  changed_ = true;
  tick();
}

void StockSession::tick() {
  if (silent_ || heartbeat_ == Duration::zero() || session_.is_lent()) return;
  const Time silent_at = last_heard_ + silence_limit(heartbeat_);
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
