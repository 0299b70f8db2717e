// Load for a real manager, with no real container: soak_load CLIENT_ADDRESS AGENT_ADDRESS.
// The real agent's actors run here on simulated machines, behind real links. For each number on
// standard input it runs that many jobs to their end, and prints how many containers have run in
// all, and the size of its own heap.

#include <fmt/core.h>

#include <atomic>
#include <deque>
#include <iostream>
#include <list>
#include <thread>

#include "actors/agent/agent.h"
#include "actors/net/link/agent_link.h"
#include "actors/runtime/caf/caf_host.h"
#include "actors/runtime/heap.h"
#include "actors/runtime/wire_values.h"
#include "actors/security/agent_credentials.h"
#include "policies/config/files/properties.h"
#include "tests/soak/paced_machine.h"
#include "tools/client/manager_client.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

constexpr int kAgents = 8;
constexpr size_t kJobsAtOnce = 250;
constexpr size_t kCallsAtOnce = 16;  // The manager refuses a connection any more.
constexpr uint64_t kJobsOfOneUser = 5;
constexpr Duration kLongestSilence = 5min;

enum class Fate : uint8_t { succeeds, fails, is_killed };

Fate fate_of(ApplicationId application) {
  const uint32_t lot = application.sequence % 25;
  return lot == 0 ? Fate::fails : lot == 1 ? Fate::is_killed : Fate::succeeds;
}

SimulatedProgram program_of(ApplicationId application, uint32_t task) {
  const Fate fate = fate_of(application);
  return {.duration = fate == Fate::is_killed ? 2min : Duration(1ms) * task,
          .exit_status = fate == Fate::fails && task == 0 ? 1 : 0,
          .memory_mb = 100};
}

class LoadAgent {
 public:
  LoadAgent(int number, const Endpoint& manager, std::atomic<uint64_t>& containers)
      : machine_(number, program_of,
                 [&containers](const ContainerRecord& record) {
                   if (record.running()) ++containers;
                 }),
        host_(make_caf_host({.threads = 1, .log_level = LogLevel::warning})) {
    const std::string name = fmt::format("127.0.1.{}:8041", number);
    start_agent(*host_, machine_,
                {.name = name, .capacity = {{"memory-mb", 64 * 1024}, {"vcores", 64}}});
    link_.emplace(*host_, AgentLinkSettings{.managers = {manager},
                                            .node = name,
                                            .credentials = agent_credentials(*host_, {}, nullptr)});
  }

  void catch_up() { machine_.catch_up(); }

 private:
  PacedMachine machine_;
  std::unique_ptr<Host> host_;
  std::optional<AgentLink> link_;
};

void describe_job(uint64_t number, ApplicationId id, wire::Job::Builder job) {
  job.setName(fmt::format("job {}", number));
  job.setQueue(number % 2 == 0 ? "even" : "odd");
  job.setRetries(1);
  job.initProgram().initArguments(1).set(0, kj::StringPtr("simulated").asBytes());
  auto group = job.initGroups(1)[0];
  group.setCount(fate_of(id) == Fate::is_killed ? 2 : 2 + number % 19);
  to_wire({{"memory-mb", 1024 * static_cast<int64_t>(1 + number % 3)}, {"vcores", 1}},
          group.initResources(2));
}

// Jobs by ever new users, so that whatever is kept for a user shows as growth.
class JobStream {
 public:
  explicit JobStream(const Endpoint& manager) : client_(manager) {}

  void run(uint64_t jobs) {
    const uint64_t last = begun_ + jobs;
    auto last_end = std::chrono::steady_clock::now();
    while (ended_ < last) {
      while (begun_ < last && begun_ - ended_ < kJobsAtOnce) begin(begun_++);
      for (; !waiting_calls_.empty() && calls_ < kCallsAtOnce; waiting_calls_.pop_front()) {
        start(waiting_calls_.front());
      }
      const uint64_t before = ended_;
      client_.dispatch(1s);
      if (ended_ > before) last_end = std::chrono::steady_clock::now();
      if (std::chrono::steady_clock::now() - last_end > kLongestSilence) {
        throw InputError("no job has ended for minutes");
      }
    }
  }

 private:
  using Then = std::function<void(wire::Reply::Reader)>;

  struct Call {
    uint64_t job;
    ManagerClient::Fill fill;
    Then then;
  };

  void call(uint64_t job, const ManagerClient::Fill& fill, const Then& then) {
    waiting_calls_.push_back({job, fill, then});
  }

  void start(const Call& made) {
    const auto as_user = [&](wire::Request::Builder request) {
      request.setUser(fmt::format("user{}", made.job / kJobsOfOneUser));
      made.fill(request);
    };
    ++calls_;
    client_.start(as_user, [this, made](const Message& message) {
      --calls_;
      const auto reply = message.as<wire::Reply>();
      if (!reply.isRefusal()) return made.then(reply);
      if (!reply.getRefusal().getRetriable()) throw InputError(reply.getRefusal().getMessage());
      std::this_thread::sleep_for(10ms);
      waiting_calls_.push_back(made);
    });
  }

  void begin(uint64_t job) {
    call(
        job, [](auto request) { request.setNewApplication(); },
        [this, job](auto reply) { submit(job, from_wire(reply.getApplicationId())); });
  }

  void submit(uint64_t job, ApplicationId id) {
    const auto fill = [job, id](wire::Request::Builder request) {
      to_wire(id, request.initSubmit().initApplication());
      describe_job(job, id, request.getSubmit().initJob());
    };
    call(job, fill, [this, job, id](auto) { follow(job, id, 0); });
  }

  void follow(uint64_t job, ApplicationId id, uint64_t version) {
    const auto fill = [id, version](wire::Request::Builder request) {
      auto status = request.initStatus();
      to_wire(id, status.initApplication());
      status.setSinceVersion(version);
    };
    call(job, fill, [this, job, id](auto reply) { react(job, id, reply.getApplication()); });
  }

  void react(uint64_t job, ApplicationId id, wire::ApplicationReport::Reader report) {
    using State = wire::ApplicationState;
    const State state = report.getSummary().getState();
    const Fate fate = fate_of(id);
    if (state == State::RUNNING && fate == Fate::is_killed) {
      return call(
          job, [id](auto request) { to_wire(id, request.initKill()); },
          [this, job, id](auto) { follow(job, id, 0); });
    }
    if (state <= State::RUNNING) return follow(job, id, report.getVersion());
    constexpr std::array kEnds{State::FINISHED, State::FAILED, State::KILLED};
    if (state != kEnds[static_cast<size_t>(fate)]) {
      throw InputError(fmt::format("{} came to the wrong end", to_string(id)));
    }
    ++ended_;
  }

  ManagerClient client_;
  std::deque<Call> waiting_calls_;
  size_t calls_ = 0;
  uint64_t begun_ = 0;
  uint64_t ended_ = 0;
};

void serve_rounds(const Endpoint& client_address, const Endpoint& agent_address) {
  std::atomic<uint64_t> containers = 0;
  std::list<LoadAgent> agents;
  for (int number = 1; number <= kAgents; ++number) {
    agents.emplace_back(number, agent_address, containers);
  }
  const std::jthread pacer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(5ms)) {
      for (LoadAgent& agent : agents) agent.catch_up();
    }
  });
  JobStream stream(client_address);
  for (uint64_t jobs = 0; std::cin >> jobs;) {
    stream.run(jobs);
    std::cout << containers << ' ' << heap_bytes() << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace heddle

int main(int count, char** words) try {
  if (count != 3) throw heddle::InputError("usage: soak_load CLIENT_ADDRESS AGENT_ADDRESS");
  heddle::serve_rounds(heddle::parse_endpoint(words[1], 0).value(),
                       heddle::parse_endpoint(words[2], 0).value());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
