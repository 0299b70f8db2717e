#include "actors/runtime/simulated/simulation.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <utility>

#include "actors/runtime/cell.h"

namespace heddle {
namespace {

constexpr Time kSimulationStart = time_from_micros(1'700'000'000'000'000);
// Each hop takes up to this long, so that the seed decides how actors interleave.
constexpr uint64_t kLongestHopMicros = 40;

}  // namespace

class Simulation::Loop {
 public:
  explicit Loop(uint64_t seed) : generator(seed) {}

  void at(Time when, std::function<void()> action) {
    events_.push_back({when, ++scheduled_, std::move(action)});
    std::ranges::push_heap(events_, later);
  }

  bool step(Time limit) {
    if (events_.empty() || events_.front().when > limit) return false;
    std::ranges::pop_heap(events_, later);
    const Event event = std::move(events_.back());
    events_.pop_back();
    now = event.when;
    event.action();
    return true;
  }

  Time now = kSimulationStart;
  std::mt19937_64 generator;
  std::vector<Observer> observers;
  std::function<void(LogLevel, std::string_view)> log;
  std::vector<std::string> crashes;

 private:
  struct Event {
    Time when;
    uint64_t order;
    std::function<void()> action;
  };

  static bool later(const Event& left, const Event& right) {
    return left.when != right.when ? left.when > right.when : left.order > right.order;
  }

  std::vector<Event> events_;
  uint64_t scheduled_ = 0;
};

class Simulation::Process final : public CellHost {
 public:
  Process(Loop& loop, std::string name, std::function<void()> on_exit,
          std::function<void()> on_kill)
      : loop_(loop),
        name_(std::move(name)),
        on_exit_(std::move(on_exit)),
        on_kill_(std::move(on_kill)) {}

  ~Process() override {
    for (const auto& cell : close()) cell->clear();
  }

  Time now() const override { return loop_.now; }
  uint64_t random() override { return loop_.generator(); }
  bool faults_enabled() const override { return true; }
  bool logs(LogLevel /*level*/) const override { return static_cast<bool>(loop_.log); }

  void log(LogLevel level, std::string_view text) override {
    if (!loop_.log) return;
    const double seconds = to_seconds(loop_.now - kSimulationStart);
    loop_.log(level, fmt::format("{:.6f} {} {}", seconds, name_, text));
  }

  void fail() override { end_with(on_exit_); }

  void kill() override {
    paused_until_ = Time::max();
    end_with(on_kill_);
  }

  void pause(Duration span) {
    paused_until_ = std::max(paused_until_.value_or(Time{}), loop_.now + span);
    loop_.at(loop_.now + span, [this, alive = std::weak_ptr(alive_)] {
      if (alive.expired() || !paused_until_ || *paused_until_ > loop_.now) return;
      paused_until_.reset();
      for (auto& event : std::exchange(put_off_, {})) {
        if (!alive.expired()) run_unless_paused(std::move(event));
      }
    });
  }

  void run_at(Time when, std::function<void()> event) {
    loop_.at(when, [this, alive = std::weak_ptr(alive_), event = std::move(event)] {
      if (!alive.expired()) run_unless_paused(event);
    });
  }

  void about_to_handle(const Address& from, const Address& to, const Message& message) override {
    for (const Observer& observer : loop_.observers) observer(from, to, message);
  }

  void note_exception(const Address& actor, std::string_view what) override {
    loop_.crashes.push_back(fmt::format("{} threw: {}", actor.to_string(), what));
  }

 private:
  class LoopCell final : public Cell {
   public:
    LoopCell(Process& process, const Address& address, ActorFactory factory, OnCrash on_crash)
        : Cell(process, address, std::move(factory), on_crash), process_(process) {}

    void enqueue(Delivery delivery) override {
      const Duration hop(1 + loop_.generator() % kLongestHopMicros);
      last_arrival_ = std::max(last_arrival_, loop_.now + hop);
      deliver_at(last_arrival_, std::move(delivery), weak_from_this());
    }

    void enqueue_after(Duration delay, Delivery delivery,
                       std::weak_ptr<const void> owner) override {
      deliver_at(loop_.now + delay, std::move(delivery), std::move(owner));
    }

   private:
    void deliver_at(Time when, Delivery delivery, std::weak_ptr<const void> owner) {
      loop_.at(when,
               [weak = weak_from_this(), owner = std::move(owner), delivery = std::move(delivery)] {
                 if (owner.expired()) return;
                 const auto cell = std::static_pointer_cast<LoopCell>(weak.lock());
                 if (!cell) return;
                 if (!cell->process_.paused_until_) return cell->handle(delivery);
                 cell->process_.put_off_.emplace_back([cell, delivery] { cell->handle(delivery); });
               });
    }

    Process& process_;
    Loop& loop_ = process_.loop_;
    Time last_arrival_{};
  };

  void run_unless_paused(std::function<void()> event) {
    paused_until_ ? put_off_.push_back(std::move(event)) : event();
  }

  void end_with(const std::function<void()>& ending) {
    loop_.at(loop_.now, [alive = std::weak_ptr(alive_), ending] {
      if (!alive.expired() && ending) ending();
    });
  }

  std::shared_ptr<Cell> make_cell(const Address& address, ActorFactory factory,
                                  OnCrash on_crash) override {
    return std::make_shared<LoopCell>(*this, address, std::move(factory), on_crash);
  }

  Loop& loop_;
  std::string name_;
  std::function<void()> on_exit_;
  std::function<void()> on_kill_;
  std::optional<Time> paused_until_;
  std::vector<std::function<void()>> put_off_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

Simulation::Simulation(uint64_t seed) : loop_(std::make_unique<Loop>(seed)) {}

Simulation::~Simulation() = default;

std::unique_ptr<Host> Simulation::start_process(std::string name, std::function<void()> on_exit,
                                                std::function<void()> on_kill) {
  return std::make_unique<Process>(*loop_, std::move(name), std::move(on_exit), std::move(on_kill));
}

void Simulation::pause(Host& process, Duration span) {
  dynamic_cast<Process&>(process).pause(span);
}

void Simulation::after(Duration delay, Host& process, std::function<void()> event) {
  dynamic_cast<Process&>(process).run_at(loop_->now + delay, std::move(event));
}

void Simulation::after(Duration delay, std::function<void()> event) {
  loop_->at(loop_->now + delay, std::move(event));
}

bool Simulation::step() { return loop_->step(Time::max()); }

bool Simulation::run_until(const std::function<bool()>& done, Duration limit) {
  const Time end = loop_->now + limit;
  while (!done()) {
    if (!loop_->step(end)) return false;
  }
  return true;
}

void Simulation::run_for(Duration span) {
  const Time end = loop_->now + span;
  while (loop_->step(end)) {
  }
  loop_->now = end;
}

Time Simulation::now() const { return loop_->now; }

uint64_t Simulation::random() { return loop_->generator(); }

void Simulation::observe(Observer observer) { loop_->observers.push_back(std::move(observer)); }

void Simulation::set_log(std::function<void(LogLevel, std::string_view)> log) {
  loop_->log = std::move(log);
}

const std::vector<std::string>& Simulation::crashes() const { return loop_->crashes; }

}  // namespace heddle
