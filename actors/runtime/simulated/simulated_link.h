#pragma once

#include <memory>
#include <string_view>

#include "actors/runtime/simulated/simulation.h"

namespace heddle {

// One connection between a simulated manager and agent, with the real link's promises: LinkUp,
// then messages in order. Destroying it loses what is on the way and sends LinkDown to both ends,
// so both hosts must outlive it.
class SimulatedLink {
 public:
  // Sees what the agent sends as it leaves, and what the manager sends as it arrives.
  using Tap = std::function<void(const Message& message)>;

  SimulatedLink(Simulation& simulation, Host& manager, const Address& node, Host& agent,
                const Tap& tap = {});
  ~SimulatedLink();

 private:
  struct End;

  Address address_;
  std::shared_ptr<End> manager_;
  std::shared_ptr<End> agent_;
};

}  // namespace heddle
