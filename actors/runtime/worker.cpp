#include "actors/runtime/worker.h"

#include "actors/runtime/job_thread.h"

namespace heddle {
namespace {

class ThreadWorker final : public Worker {
 public:
  explicit ThreadWorker(Host& host) : host_(host) {}

  void run(const Address& reply_to, std::function<Message()> job) override {
    thread_.post([this, reply_to, job = std::move(job)] {
      host_.post(Address(ActorKind::worker), reply_to, job());
    });
  }

 private:
  Host& host_;
  JobThread thread_;
};

class SimulatedWorker final : public Worker {
 public:
  SimulatedWorker(Simulation& simulation, Host& host) : simulation_(simulation), host_(host) {}

  void run(const Address& reply_to, std::function<Message()> job) override {
    // About as long as a synchronous write to a fast disk.
    const Duration takes(200 + simulation_.random() % 800);
    free_at_ = std::max(free_at_, simulation_.now()) + takes;
    simulation_.after(free_at_ - simulation_.now(), host_,
                      [this, alive = std::weak_ptr(alive_), reply_to, job = std::move(job)] {
                        if (!alive.expired())
                          host_.post(Address(ActorKind::worker), reply_to, job());
                      });
  }

 private:
  Simulation& simulation_;
  Host& host_;
  Time free_at_{};
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace

std::unique_ptr<Worker> make_thread_worker(Host& host) {
  return std::make_unique<ThreadWorker>(host);
}

std::unique_ptr<Worker> make_simulated_worker(Simulation& simulation, Host& host) {
  return std::make_unique<SimulatedWorker>(simulation, host);
}

}  // namespace heddle
