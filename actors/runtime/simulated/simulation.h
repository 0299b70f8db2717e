#pragma once

#include <functional>
#include <memory>
#include <string>

#include "actors/runtime/host.h"

namespace heddle {

// A seeded event loop in virtual time, which hosts any number of simulated processes on one
// thread. The same seed and the same calls give the same run.
class Simulation {
 public:
  explicit Simulation(uint64_t seed);
  ~Simulation();

  // Destroying the host is kill -9: its actors, mailboxes and timers vanish. `on_exit` runs as an
  // event of its own when the process ends itself, and should destroy the host. So does
  // `on_kill`, when a fault kills it.
  std::unique_ptr<Host> start_process(std::string name, std::function<void()> on_exit = {},
                                      std::function<void()> on_kill = {});
  // SIGSTOP, and SIGCONT after `span`, for a host that start_process() made.
  void pause(Host& process, Duration span);

  // For the simulated sides of disks, machines and links. Equal times run in order of the calls.
  void after(Duration delay, std::function<void()> event);
  // Like after(), for an event on one of a process's threads: it is held while the process is
  // paused, and dropped if the process dies.
  void after(Duration delay, Host& process, std::function<void()> event);

  // Runs one event. False if none is left.
  bool step();
  // Runs events until `done` holds. False if the events run out, or `limit` passes, first.
  bool run_until(const std::function<bool()>& done, Duration limit);
  void run_for(Duration span);

  Time now() const;
  uint64_t random();

  // Sees each message as an actor is about to handle it.
  using Observer = std::function<void(const Address& from, const Address& to, const Message&)>;
  void observe(Observer observer);
  // Sees each log line.
  void set_log(std::function<void(LogLevel level, std::string_view line)> log);
  // A sentence for each exception that has escaped an actor, which only a bug causes.
  const std::vector<std::string>& crashes() const;

 private:
  class Loop;
  class Process;
  std::unique_ptr<Loop> loop_;
};

}  // namespace heddle
