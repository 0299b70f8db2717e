#include "actors/manager/node/node_actor.h"

#include <fmt/core.h>

#include "actors/manager/calls.h"
#include "actors/manager/node/agent_session.h"
#include "actors/manager/node/node_applications.h"
#include "actors/manager/node/node_locator.h"
#include "actors/manager/node/node_relay.h"
#include "actors/manager/node/node_reporter.h"
#include "actors/manager/node/stock_session.h"
#include "actors/runtime/wire_values.h"
#include "messages/internal/runtime.capnp.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

// How long a lost node stays in the reports.
constexpr Duration kLostNodeMemory = std::chrono::hours(24);
// How long past a drain's deadline its containers have to stop, before they count as lost.
constexpr Duration kDrainGrace = std::chrono::seconds(10);

class NodeActor final : public Actor {
 public:
  NodeActor(Context& context, EnvironmentPtr environment)
      : context_(context), environment_(std::move(environment)) {}

  void start() override { membership_.load(); }

  void receive(const Address& from, const Message& message) override {
    bool changed = settings_.follow();
    if (changed) follow_settings(true);
    if (from.kind() != ActorKind::link && !StockSession::is_for_it(message)) {
      from_manager(from, message);
      // Forget is the commonest message, and changes nothing that is reported unless it ends a
      // drain, so it can skip advance().
      changed = changed || message.type() != kType<wire::Forget> || settings_.drain_deadline();
      if (!changed && session_) relay_.send_forgettable();
    } else if (session_) {
      changed = from_node(from, message) || changed;
    } else {
      first_call_ = {from, message};
    }
    if (changed && session_) advance();
  }

 private:
  using Parting = NodeMembership::Parting;

  std::string_view name() const { return context_.self().name(); }

  void follow_settings(bool changed) {
    const bool located = locator_.advance();
    if (!session_) return open_first_session();
    if (changed || located) session_->follow_settings();
  }

  void open_session(bool stock) {
    stock_session_ = stock;
    if (stock) {
      session_ = std::make_unique<StockSession>(context_, alarm_, settings_, membership_);
    } else {
      session_ = std::make_unique<AgentSession>(context_, alarm_, settings_);
    }
  }

  // Passes a node's message to its session. An agent may replace a NodeManager at the same address,
  // or the reverse, but only once the previous one has fallen silent.
  bool from_node(const Address& from, const Message& message) {
    const bool stock = from.kind() != ActorKind::link;
    if (stock == stock_session_) return session_->receive(from, message);
    if (message.type() == kType<wire::LinkDown> || message.type() == kType<wire::LaunchOutcome>) {
      return false;
    }
    if (message.type() == kType<wire::StockFarewell>) {
      context_.send(from, Message::make<wire::StockAnswer>());
      return false;
    }
    if (!session_->silent_since()) {
      if (stock) context_.send(from, reply_busy(fmt::format("an agent has the name {}", name())));
      return false;
    }
    open_session(stock);
    session_->receive(from, message);
    return true;
  }

  void from_manager(const Address& from, const Message& message) {
    switch (message.type()) {
      case kType<wire::StoreReply>:
        return take_store_reply(message.as<wire::StoreReply>());
      case kType<wire::NodeAnswer>:
        return take_answer(message.as<wire::NodeAnswer>());
      case kType<wire::Launch>:
        return relay_.take_launch(from, message);
      case kType<wire::StopOrder>:
        return relay_.take_stop(from, message.as<wire::StopOrder>());
      case kType<wire::Forget>:
        for (const uint64_t id : message.as<wire::Forget>().getContainers()) {
          containers_.committed({id});
        }
        return;
      case kType<wire::ApplicationEnded>:
        return end_application(from_wire(message.as<wire::ApplicationEnded>().getApplication()));
      case kType<wire::Shipment>:
        if (session_) session_->send(message);
        return;
      case kType<wire::ReadLogs>:
        return relay_.read_logs(message);
      case kType<wire::Published>:
        return reporter_.take(message.as<wire::Published>());
      case kType<wire::Republish>:
        return reporter_.republish();
      case kType<wire::Tick>:
        return tick();
      default:
        return;
    }
  }

  void tick() {
    alarm_.rang();
    follow_settings(false);
    membership_.tick();
    reporter_.tick();
    if (session_) session_->tick();
    relay_.tick();
  }

  void take_store_reply(wire::StoreReply::Reader reply) {
    membership_.take(reply);
    if (session_) return;
    settings_.derive();
    follow_settings(false);
  }

  void open_first_session() {
    if (!membership_.loaded() || !(membership_.member() || locator_.lets_it_call())) return;
    open_session(membership_.identity().stock);
    const auto call = std::exchange(first_call_, std::nullopt);
    // Replay the message that came before the session, unless it is an agent's: a new AgentSession
    // has just asked the agent to register again.
    if (call && (stock_session_ || call->first.kind() != ActorKind::link)) {
      from_node(call->first, call->second);
    }
  }

  void take_answer(wire::NodeAnswer::Reader answer) {
    const Speaker::Heard heard = reporter_.take_answer(answer);
    if (heard.news) relay_.promote();
    if (heard.news || heard.answered) relay_.wake_applications();
  }

  void end_application(ApplicationId id) {
    applications_.remove(id);
    // The node will list the application when it registers, and it is asked about then.
    if (!session_) return;
    session_->send(application_ended(id));
  }

  void follow_membership(bool new_generation) {
    if (new_generation) containers_ = {};
    settings_.derive();
    reporter_.owe_snapshot();
  }

  void take_news(const NodeNews& news) {
    if (news.registration) take_registration(*news.registration);
    if (news.label) membership_.relabel(*news.label);
    if (news.usage) reporter_.take_usage(news.usage);
    relay_.take_statuses(news.statuses);
    for (const Message& usage : news.container_usage) containers_.observed(usage);
    for (const ApplicationId id : news.applications) applications_.add(id);
    if (news.farewell && membership_.member()) {
      leave("node_shut_down", "its NodeManager was shut down", Parting::shut_down);
    }
  }

  void take_registration(const NodeIdentity& identity) {
    const uint64_t generation = membership_.generation();
    if (settings_.drain_deadline() && !membership_.member()) {
      membership_.stand_by(identity);
    } else {
      membership_.join(identity);
      if (!std::exchange(greeted_, true) || generation != membership_.generation()) greet();
    }
    containers_.forget_reports();
    relay_.forget_strays();
    applications_.start_over();
    reporter_.owe_snapshot();
  }

  void greet() {
    const NamedResources& capacity = membership_.identity().capacity;
    context_.log(LogLevel::info, fmt::format("joined with {}", describe(capacity)));
    for (const auto& [type, amount] : capacity) {
      if (settings_.types().find(type)) continue;
      context_.log(LogLevel::warning,
                   fmt::format("its {} is left out, as yarn.resource-types lacks it", type));
    }
  }

  void leave(const char* event, std::string_view why,
             Parting parting = Parting::lost_or_dismissed) {
    record_event(context_, event, fmt::format("{} left the cluster: {}", name(), why));
    membership_.leave(parting);
    session_->doubt();
  }

  // Does whatever the last message has made due.
  void advance() {
    // Loop, because news can cause orders, and a stock session answers some orders with more news.
    while (const auto news = session_->take_news()) take_news(*news);
    for (const ApplicationId id : applications_.ask_if_due()) end_application(id);
    relay_.send_forgettable();
    obey_administrators();
    follow_health();
    if (!watch_silence()) {
      locator_.withdraw();
      return context_.stop();
    }
    reporter_.report(*session_);
  }

  void follow_health() {
    if (!session_->in_step()) return;
    const NodeHealth health = session_->health();
    const bool sick = health.verdict == NodeHealth::Verdict::sick;
    if (std::exchange(sick_, sick) == sick) return;
    record_event(context_, sick ? "node_unhealthy" : "node_healthy",
                 sick ? fmt::format("{} is unhealthy: {}", name(), health.report)
                      : fmt::format("{} is healthy again", name()));
  }

  void obey_administrators() {
    const auto deadline = settings_.drain_deadline();
    const std::string* const dismissal = settings_.dismissal();
    if (!membership_.member()) {
      // A drained node is still connected and its drain was cancelled: have it register to rejoin.
      if (!deadline && dismissal == nullptr && session_->in_step()) session_->doubt();
    } else if (dismissal != nullptr) {
      leave("node_dismissed", std::string(*dismissal));
    } else if (deadline && drain(*deadline)) {
      leave("node_drained", "it has drained" + settings_.drain_credit());
    }
  }

  // Advances the drain. True once the node may leave the cluster.
  bool drain(Time deadline) {
    const bool known = session_->in_step() && reporter_.closed_to_grants();
    if (context_.now() < deadline) {
      if (deadline != Time::max()) alarm_.set_for(deadline);
      // A NodeManager serves shuffle data until its application ends.
      const bool serves = stock_session_ && !applications_.empty();
      return known && containers_.empty() && !serves && !session_->holds_foreign_work();
    }
    if (context_.now() >= deadline + kDrainGrace) return true;
    alarm_.set_for(deadline + kDrainGrace);
    relay_.stop_all(
        {exit_status::kAborted, fmt::format("Stopped at the end of the drain of its node {}{}.",
                                            name(), settings_.drain_credit())});
    return known && !containers_.any_launched();
  }

  // Expires a silent node, and later erases its record. False once this actor should stop.
  bool watch_silence() {
    const auto silent_since = session_->silent_since();
    if (!silent_since) return true;
    const Duration expiry = environment_->options.node_expiry;
    const auto left_at = membership_.left_at();
    const Time deadline = left_at ? *left_at + kLostNodeMemory : *silent_since + expiry;
    if (context_.now() < deadline) {
      alarm_.set_for(deadline);
    } else if (membership_.member()) {
      leave("node_lost", fmt::format("it was silent for {:g} s", to_seconds(expiry)));
    } else if (membership_.known() && membership_.stored()) {
      membership_.erase();
      session_->doubt();
    }
    return membership_.known() || !membership_.stored() || !reporter_.withdrawn() ||
           context_.now() < deadline;
  }

  Context& context_;
  EnvironmentPtr environment_;
  Alarm alarm_{context_};
  NodeMembership membership_{context_, alarm_,
                             [this](bool new_generation) { follow_membership(new_generation); }};
  NodeSettings settings_{*environment_, name(), membership_};
  NodeLocator locator_{context_, alarm_, settings_, membership_};
  NodeContainers containers_;
  NodeApplications applications_{context_, alarm_, containers_};
  // Null until the record is loaded and any lookup needed to admit the node is done.
  std::unique_ptr<NodeSession> session_;
  bool stock_session_ = false;
  NodeRelay relay_{context_, alarm_, settings_, membership_, containers_, session_};
  NodeReporter reporter_{context_, alarm_, settings_, membership_, containers_};
  std::optional<std::pair<Address, Message>> first_call_;
  bool greeted_ = false;
  bool sick_ = false;  // As last recorded in an event.
};

}  // namespace

ActorFactory node_actor(EnvironmentPtr environment) {
  return [=](Context& context) { return std::make_unique<NodeActor>(context, environment); };
}

}  // namespace heddle
