#pragma once

#include <functional>
#include <memory>

#include "actors/runtime/simulated/simulation.h"

namespace heddle {

// Where an actor sends work that blocks. Jobs run one at a time, in order.
class Worker {
 public:
  virtual ~Worker() = default;
  // The job must not throw, or touch the actor. What it returns is sent to `reply_to`.
  virtual void run(const Address& reply_to, std::function<Message()> job) = 0;
};

// Destroying either kind drops the jobs that have not begun.
std::unique_ptr<Worker> make_thread_worker(Host& host);
std::unique_ptr<Worker> make_simulated_worker(Simulation& simulation, Host& host);

}  // namespace heddle
