#pragma once

#include <deque>
#include <map>

#include "actors/agent/agent_settings.h"
#include "actors/agent/simulated_machine.h"
#include "actors/manager/manager.h"
#include "actors/runtime/simulated/simulated_link.h"
#include "actors/simulation/invariant_checker.h"
#include "actors/simulation/simulated_store.h"
#include "actors/simulation/workload.h"
#include "messages/public/client.capnp.h"

namespace heddle {

struct ClusterSetup {
  Configuration configuration;
  ManagerOptions options;
  UsageSettings usage;
  std::vector<SimulatedNode> nodes;
  SimulatedMachine::Programs programs;
  std::function<void(size_t node, const ContainerRecord& record)> on_program;
  PassObserver on_pass;  // Sees only the leader's passes.
};

// What becomes of a manager when another is elected while it lives.
struct Failover {
  Duration lingers{};         // It exits after this long, unless a commit finds it deposed first.
  Duration paused{};          // As by SIGSTOP.
  Duration cut_from_store{};  // For this long, its commits fail without saying that it is deposed.
  Duration followers_lag{};   // The clients, and each agent, stay with it for up to this long.
};

// The wire::Request that submits the trace's application.
Message submission_of(ApplicationId id, const TraceApplication& application);

// A manager and its agents, running the real actors in virtual time. A process that ends is started
// again, as a service manager would, on the disk that it left.
class SimulatedCluster {
 public:
  SimulatedCluster(Simulation& simulation, ClusterSetup setup);
  ~SimulatedCluster();

  // Like a client, it repeats the request until it is answered other than with "try again".
  void call(const std::string& user, Message request,
            std::function<void(wire::Reply::Reader)> on_reply);
  // Runs the simulation until the answer comes. Null if it does not within a minute.
  Message call_and_wait(const std::string& user, Message request);
  // Like call(), for a request whose answer may not be a wire::Reply.
  void exchange(const std::string& user, Message request,
                std::function<void(const Message&)> on_answer);
  // Gets an id, and submits under it. The application must outlive the calls.
  void submit(const TraceApplication& application, std::function<void(ApplicationId)> on_issued,
              std::function<void(ApplicationId, std::string_view why)> on_refused);
  // What the next reload, or restart, reads.
  void rewrite_configuration(Configuration configuration);

  // Asks once, as an administrator, for the wire::Fault. `on_taken` runs if the manager takes it.
  void inject(const Message& fault, std::function<void()> on_taken = {});
  // These three strike the leader.
  void kill_manager(Duration down_for);
  void pause_manager(Duration span);
  void fail_over(const Failover& how);
  void pause_agent(size_t node, Duration span);
  void kill_agent(size_t node, Duration down_for);
  void cut_link(size_t node, Duration down_for);

  const std::vector<SimulatedNode>& nodes() const { return setup_.nodes; }
  SimulatedMachine& machine(size_t node) { return *sites_[node].machine; }
  std::vector<StoredEntry> stored(std::string_view prefix) const { return store_.read(prefix); }
  const InvariantChecker& checker() const { return checker_; }
  // These three are the leader's, and null while it is down. scheduler() is also null until the
  // first pass.
  Manager* manager() { return leader_ != nullptr ? leader_->manager.get() : nullptr; }
  Host* manager_host() { return leader_ != nullptr ? leader_->host.get() : nullptr; }

  Scheduler* scheduler() { return leader_ != nullptr ? leader_->scheduler : nullptr; }
  // Null unless the manager of that epoch lives, deposed or not.
  const Manager* manager(uint64_t epoch) const;
  Host* agent_host(size_t node) { return sites_[node].host.get(); }

 private:
  class Files;

  struct ManagerProcess {
    uint64_t epoch = 0;
    std::unique_ptr<Host> host;
    std::unique_ptr<Manager> manager;
    Scheduler* scheduler = nullptr;
  };

  struct Site {
    std::unique_ptr<SimulatedMachine> machine;
    std::unique_ptr<Host> host;
    std::unique_ptr<SimulatedLink> link;
    uint64_t linked_epoch = 0;
    Time cut_until{};
  };

  struct PendingCall {
    std::string user;
    Message request;
    std::function<void(const Message&)> on_answer;
  };

  void start_manager(const Failover& how = {});
  void end_manager(uint64_t epoch, Duration down_for);
  void follow(uint64_t epoch, Duration lag);
  ManagerProcess* manager_for_clients();
  void ask(ManagerProcess& process, const Address& port, const std::string& user,
           const Message& request, std::function<void(const Message&)> on_reply);
  void start_agent_process(size_t node);
  void connect(size_t node);
  void attempt(uint64_t call);
  void take_reply(uint64_t call, const Message& message);

  Simulation& simulation_;
  ClusterSetup setup_;
  std::shared_ptr<Files> files_;
  InvariantChecker checker_;
  SimulatedStore store_{simulation_, [this](auto changes) { checker_.saw_commit(changes); }};
  std::map<uint64_t, ManagerProcess> managers_;  // By epoch.
  ManagerProcess* leader_ = nullptr;
  uint64_t last_epoch_ = 0;
  uint64_t clients_epoch_ = 0;  // Clients never go back to an earlier manager.
  std::deque<Site> sites_;
  std::map<uint64_t, PendingCall> calls_;
  uint64_t last_call_ = 0;
};

}  // namespace heddle
