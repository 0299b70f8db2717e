#pragma once

#include <mutex>

#include "actors/agent/simulated_machine.h"

namespace heddle {

// A simulated machine that any thread may call, and whose time follows the wall clock.
class PacedMachine final : public Machine {
 public:
  PacedMachine(uint64_t seed, SimulatedMachine::Programs programs,
               SimulatedMachine::Observer observer = {})
      : clock_(seed), machine_(clock_, std::move(programs), std::move(observer)) {
    catch_up();
  }

  void connect(Host& host, std::string_view node) override {
    const std::scoped_lock lock(mutex_);
    machine_.connect(host, node);
  }
  void request(Message message) override {
    const std::scoped_lock lock(mutex_);
    machine_.request(std::move(message));
  }
  void start(ContainerId id, Message launch, Message shipment) override {
    const std::scoped_lock lock(mutex_);
    machine_.start(id, std::move(launch), std::move(shipment));
  }
  bool usage_drifts() const override { return true; }

  void catch_up() {
    const std::scoped_lock lock(mutex_);
    const Time now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
    if (now > clock_.now()) clock_.run_for(now - clock_.now());
  }

 private:
  std::mutex mutex_;
  Simulation clock_;
  SimulatedMachine machine_;
};

}  // namespace heddle
