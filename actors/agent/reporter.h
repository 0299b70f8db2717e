#pragma once

#include "actors/agent/agent_settings.h"
#include "actors/agent/containers/agent_containers.h"
#include "actors/runtime/actor.h"
#include "actors/runtime/address.h"
#include "messages/message.h"
#include "policies/model/time.h"
#include "policies/node/usage.h"
#include "policies/node/usage_monitor.h"

namespace heddle {

// What the agent tells its node actor: the Register, changes and heartbeats.
class Reporter {
 public:
  Reporter(Context& context, const AgentSettings& settings, AgentContainers& containers,
           UsageMonitor& monitor);

  void send(Message message) { context_.send(link_, std::move(message)); }
  bool registered() const { return state_ == State::registered; }

  void register_with(wire::Welcome::Reader welcome, uint64_t instance);
  // Until the next Register, send Reports with nonce 0, which ask for a Welcome.
  void seek_welcome(Duration first_after);
  // Until the next Register or seek_welcome(), send nothing.
  void fall_silent() { state_ = State::silent; }

  // Takes a wire::AgentHealth from the machine. A repeat, or an older one, is ignored.
  void take_health(const Message& health);
  std::string_view health_report() const;
  // Only a Register carries the offer and the capacity, so a change of either leads to another.
  void take_offer(wire::MachineOffer::Reader offer);
  bool holds_logs() const { return holds_logs_; }
  // Takes a wire::IdleApplications for the next Report. If that is lost, the machine's next sweep
  // of logs sends another.
  void take_idle_applications(Message idle) { idle_applications_ = std::move(idle); }

  std::optional<Time> next_due() const;
  void send_if_due();

 private:
  enum class State { silent, seeking, registered };

  bool has_changes() const;
  void send_report();
  template <class Builder>
  void write_health_and_usage(Builder message);

  Context& context_;
  const AgentSettings& settings_;
  AgentContainers& containers_;
  UsageMonitor& monitor_;
  const Address link_;

  State state_ = State::silent;
  uint64_t nonce_ = 0;
  uint64_t sequence_ = 0;
  Duration heartbeat_{};
  bool over_allocated_ = false;
  Time next_heartbeat_;
  uint64_t heartbeats_ = 0;
  Usage reported_usage_;
  bool reported_pressure_ = false;
  Message health_;  // A wire::AgentHealth; null on a machine that has no checks.
  bool health_is_unreported_ = false;
  Message idle_applications_;
  std::vector<std::string> offers_;
  std::vector<std::string> notices_;
  NamedResources registered_capacity_;
  bool holds_logs_ = false;
};

}  // namespace heddle
