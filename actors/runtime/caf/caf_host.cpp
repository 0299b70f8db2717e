#include "actors/runtime/caf/caf_host.h"

#include <kj/encoding.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>
#include <csignal>
#include <random>

#include "actors/runtime/caf/timer_thread.h"
#include "actors/runtime/cell.h"

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(heddle::Delivery)

namespace heddle {
namespace {

// How many messages an actor handles before it gives its thread to the next.
constexpr size_t kMessagesPerTurn = 64;

// Holds its cell weakly, so that a pending timer does not keep an ended actor's memory.
struct Timer {
  std::weak_ptr<Cell> cell;
  std::weak_ptr<const void> owner;
  uint32_t incarnation;
  Message message;  // Null for one that only wakes the cell.
};

void ring(Timer& timer) {
  const auto cell = timer.owner.expired() ? nullptr : timer.cell.lock();
  if (!cell) return;
  const auto kind = timer.message ? Delivery::Kind::timer : Delivery::Kind::wake;
  cell->enqueue({kind, timer.incarnation, std::nullopt, std::move(timer.message)});
}

bool has_outlived_its_owner(const Timer& timer) { return timer.owner.expired(); }

class CafCell final : public Cell {
 public:
  CafCell(TimerThread<Timer>& timers, CellHost& host, Address address, ActorFactory factory,
          OnCrash on_crash)
      : Cell(host, std::move(address), std::move(factory), on_crash), timers_(timers) {}

  // CAF keeps the cell alive until its actor quits.
  static void launch(caf::actor_system& system, const std::shared_ptr<CafCell>& cell) {
    const auto body = [cell](caf::event_based_actor* self, int /*unused*/) -> caf::behavior {
      return {[cell, self](const Delivery& delivery) {
        cell->handle(delivery);
        if (cell->stopped()) self->quit();
      }};
    };
    // The dummy argument works around CAF 0.17, which dereferences a null pointer if there is none.
    cell->handle_ = system.spawn(body, 0);
  }

  void enqueue(Delivery delivery) override { caf::anon_send(handle_, std::move(delivery)); }

  void enqueue_after(Duration delay, Delivery delivery, std::weak_ptr<const void> owner) override {
    timers_.add(delay, {weak_from_this(), std::move(owner), delivery.incarnation,
                        std::move(delivery.message)});
  }

  void kill() { caf::anon_send_exit(handle_, caf::exit_reason::kill); }

 private:
  caf::actor handle_;
  TimerThread<Timer>& timers_;
};

struct CafSettings : caf::actor_system_config {
  explicit CafSettings(size_t threads) {
    // Work stealing polls, which burns half a core in an idle process.
    set("scheduler.policy", caf::atom("sharing"));
    set("scheduler.max-threads", threads);
    set("scheduler.max-throughput", kMessagesPerTurn);
  }
};

spdlog::level::level_enum to_spdlog(LogLevel level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels[static_cast<size_t>(level)];
}

// Log lines quote users' text, which must not forge a line or drive a terminal.
std::string without_controls(std::string_view text) {
  auto codes = kj::encodeUtf32(kj::arrayPtr(text.data(), text.size()));
  for (char32_t& code : codes) {
    const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    if (control || reorders) code = ' ';
    if (code >= 0xd800 && code < 0xe000) code = 0xfffd;  // KJ lets lone surrogates through.
  }
  return kj::decodeUtf32(codes).cStr();
}

class CafHost final : public CellHost {
 public:
  explicit CafHost(CafHostSettings settings)
      : settings_(std::move(settings)), config_(settings_.threads), system_(config_) {
    logger_.set_pattern("%Y-%m-%d %H:%M:%S.%e %l %v");
    logger_.set_level(to_spdlog(settings_.log_level));
  }

  ~CafHost() override {
    const auto cells = close();
    for (const auto& cell : cells) static_cast<CafCell&>(*cell).kill();
    system_.await_all_actors_done();
    for (const auto& cell : cells) cell->clear();
  }

  // The wall clock at the start, plus steady time: it cannot go back.
  Time now() const override {
    return wall_start_ +
           std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - steady_start_);
  }

  void log(LogLevel level, std::string_view text) override {
    if (!settings_.write_log) {
      logger_.log(to_spdlog(level), spdlog::string_view_t(without_controls(text)));
    } else if (logs(level)) {
      settings_.write_log(level, text);
    }
  }

  bool logs(LogLevel level) const override { return level >= settings_.log_level; }
  bool faults_enabled() const override { return settings_.faults_enabled; }

  uint64_t random() override {
    thread_local std::mt19937_64 generator = [] {
      std::random_device device;
      std::seed_seq seed{device(), device(), device(), device()};
      return std::mt19937_64(seed);
    }();
    return generator();
  }

  void fail() override {
    if (settings_.on_failure) settings_.on_failure();
  }

  void kill() override { std::raise(SIGKILL); }

 private:
  std::shared_ptr<Cell> make_cell(const Address& address, ActorFactory factory,
                                  OnCrash on_crash) override {
    auto cell = std::make_shared<CafCell>(timers_, *this, address, std::move(factory), on_crash);
    CafCell::launch(system_, cell);
    return cell;
  }

  const CafHostSettings settings_;
  const Time wall_start_ = std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
  const std::chrono::steady_clock::time_point steady_start_ = std::chrono::steady_clock::now();
  spdlog::logger logger_{"heddle", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  CafSettings config_;
  caf::actor_system system_;
  TimerThread<Timer> timers_{ring, has_outlived_its_owner};
};

}  // namespace

std::unique_ptr<Host> make_caf_host(CafHostSettings settings) {
  return std::make_unique<CafHost>(std::move(settings));
}

}  // namespace heddle
