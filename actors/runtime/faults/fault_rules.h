#pragma once

#include <optional>
#include <string>
#include <vector>

#include "actors/runtime/actor.h"

namespace heddle {

// Every process has this port. It passes a wire::Fault to the actors that are its target, and to
// those that start while it lasts.
inline const Address kFaultPort(ActorKind::worker, "faults");
// The manager's actor that handles `heddle fault`. It is immune to faults, so that they can always
// be cleared.
inline const Address kFaultInjector(ActorKind::admin, "faults");

// The error that commits report while a fault fails the store.
inline constexpr std::string_view kInjectedStoreFailure =
    "an injected fault fails the store's writes; `heddle fault clear` lifts it";

// A target with no name means every actor of its kind.
bool is_target(const Address& target, const Address& actor);
// The fault's target as an actor's address. A link maps to its node's actor, which carries all of
// the link's traffic and so is where a cut takes effect.
std::optional<Address> actors_struck_by(wire::Fault::Reader fault);
bool is_carried_out_by_its_actor(wire::FaultKind kind);

std::string_view to_string(wire::FaultKind kind);
// "from node, of type NodeUpdate, with probability 0.5"; empty if it has only a kind and a target.
std::string particulars_of(wire::Fault::Reader fault);
// "stall scheduler for 3 s"
std::string describe(wire::Fault::Reader fault);

// The lasting faults that one actor is under. Call expire() before asking about them.
class FaultRules {
 public:
  // Adds the wire::Fault. One with no duration instead lifts the fault with its id, or all for id
  // 0.
  void take(const Message& fault, Time now);
  void expire(Time now);
  bool empty() const { return rules_.empty(); }

  bool stalls() const;
  bool cuts(wire::LinkDirection direction) const;
  // Rolls each fault of this kind against its probability, newest first. Returns the first that
  // hits, or null.
  Message strike(wire::FaultKind kind, Context& dice) const;
  // The delay of each copy of the message to deliver: none if it is dropped, two if it is repeated.
  std::vector<Duration> delays_of(const Address& from, const Message& message, Context& dice) const;
  // The faults that target this actor, each with its duration cut to the time that it has left.
  std::vector<Message> remaining_for(const Address& actor, Time now) const;

 private:
  struct Rule {
    Message message;
    Time until;
    std::optional<Address> sender;

    wire::Fault::Reader fault() const { return message.as<wire::Fault>(); }
    bool chooses(const Address& from, uint64_t type) const;
    bool comes_up(Context& dice) const;
  };
  std::vector<Rule> rules_;
};

}  // namespace heddle
