#include "actors/runtime/worker.h"

#include <condition_variable>
#include <deque>
#include <thread>

namespace heddle {
namespace {

struct WorkerJob {
  Address reply_to;
  std::function<Message()> run;
};

class ThreadWorker final : public Worker {
 public:
  explicit ThreadWorker(Host& host)
      : thread_([this, &host](const std::stop_token& stop) {
          const Address self(ActorKind::worker);
          while (const auto job = next(stop)) host.post(self, job->reply_to, job->run());
        }) {}

  void run(const Address& reply_to, std::function<Message()> job) override {
    const std::lock_guard lock(mutex_);
    jobs_.push_back({reply_to, std::move(job)});
    ready_.notify_one();
  }

 private:
  std::optional<WorkerJob> next(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    ready_.wait(lock, stop, [this] { return !jobs_.empty(); });
    if (stop.stop_requested()) return std::nullopt;
    WorkerJob job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

  std::mutex mutex_;
  std::condition_variable_any ready_;
  std::deque<WorkerJob> jobs_;
  std::jthread thread_;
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
