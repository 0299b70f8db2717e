// Plays masters and NodeManagers against a manager, over Hadoop's protocols. It answers each line
// of its input with a line of figures: a Workload has it register the nodes, any line next has it
// refresh the queues and start the masters, and each line after that is a Wave.
#include <fmt/core.h>
#include <kj/async-unix.h>

#include <algorithm>
#include <ctime>
#include <iostream>
#include <map>
#include <set>

#include "messages/hadoop/admin.pb.h"
#include "tests/bench/load/master.h"

namespace heddle::load {
namespace {

constexpr double kFull = 0.8;
constexpr int64_t kLivePerAskOnItsWay = 10;
constexpr kj::Duration kSample = 20 * kj::MILLISECONDS;
constexpr kj::Duration kLongestDrain = 5 * kj::MINUTES;
constexpr kj::Duration kLongestSetup = 20 * kj::MINUTES;

double seconds_of(kj::Duration span) { return static_cast<double>(span / kj::MICROSECONDS) / 1e6; }

// Pid 0 is this process.
double cpu_seconds(int pid) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
    fail("the manager has ended");
  }
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

double percentile(std::vector<float>& values, size_t percent) {
  if (values.empty()) return 0;
  const auto nth = values.begin() + static_cast<ptrdiff_t>(values.size() * percent / 100);
  std::ranges::nth_element(values, nth);
  return *nth;
}

class Run {
 public:
  explicit Run(Workload workload) : workload_(std::move(workload)) {
    for (const NodeTerms& node : workload_.nodes) cluster_.add(node.capacity, 1);
    for (const ApplicationTerms& terms : workload_.applications) {
      users_[terms.user].push_back(&masters_.emplace_back(stage_, terms));
    }
  }

  nlohmann::json register_nodes() {
    return timed(add_labels().then([this] { return nodes_.register_all(); }));
  }

  // Nodes beat only after this, which they would slow.
  nlohmann::json start_masters() {
    auto refreshed = admin_.ask<pb::LabelAddition>("refreshQueues", pb::LabelAddition());
    nlohmann::json figures = timed(refreshed.ignoreResult().then([this] { return enrol_all(); }));
    nodes_.start_beating();
    return figures;
  }

  // Nodes beat meanwhile.
  void await_input() {
    auto& events = loop_.io.unixEventPort;
    kj::UnixEventPort::FdObserver input(events, 0, kj::UnixEventPort::FdObserver::OBSERVE_READ);
    if (std::cin.rdbuf()->in_avail() <= 0) input.whenBecomesReadable().wait(loop_.io.waitScope);
  }

  nlohmann::json play(const Wave& wave) {
    tally_.wave = {};
    const kj::TimePoint began = loop_.now();
    const double manager_before = cpu_seconds(workload_.manager_pid);
    const double load_before = cpu_seconds(0);
    for (Master& master : masters_) master.begin(wave);
    double samples = 0;
    double used = 0;
    double backlogged = 0;
    while (tally_.busy_masters > 0) {
      loop_.pause(kSample).wait(loop_.io.waitScope);
      if (seconds_of(loop_.now() - began - kLongestDrain) > wave.seconds) {
        fail(fmt::format("{} containers never ended", tally_.live.size()));
      }
      ++samples;
      const double share =
          static_cast<double>(tally_.memory_held_mb) / static_cast<double>(cluster_.memory_mb);
      used += share;
      // There is room, and more asks wait than a manager that kept up would have on their way.
      if (share < kFull && tally_.asks_waiting * kLivePerAskOnItsWay > std::ssize(tally_.live)) {
        ++backlogged;
      }
    }
    Tally::Counts& counts = tally_.wave;
    if (!counts.first_grant) fail("nothing was granted");
    return {{"containers", counts.completed},
            {"preempted", counts.preempted},
            {"polls", counts.polls},
            {"heartbeats", counts.heartbeats},
            {"seconds", seconds_of(loop_.now() - began)},
            {"manager_cpu_seconds", cpu_seconds(workload_.manager_pid) - manager_before},
            {"load_cpu_seconds", cpu_seconds(0) - load_before},
            {"cluster_used", used / samples},
            {"backlogged", backlogged / samples},
            {"first_grant_at", seconds_of(*counts.first_grant - kj::origin<kj::TimePoint>())},
            {"wait_p50_ms", percentile(counts.waits_ms, 50)},
            {"wait_p99_ms", percentile(counts.waits_ms, 99)}};
  }

 private:
  nlohmann::json timed(kj::Promise<void> step) {
    const kj::TimePoint began = loop_.now();
    step.exclusiveJoin(loop_.pause(kLongestSetup).then([] { fail("setting up takes too long"); }))
        .wait(loop_.io.waitScope);
    return {{"seconds", seconds_of(loop_.now() - began)}};
  }

  kj::Promise<void> add_labels() {
    std::set<std::string> names;
    for (const NodeTerms& node : workload_.nodes) names.insert(node.label);
    names.erase("");
    if (names.empty()) return kj::READY_NOW;
    pb::LabelAddition request;
    for (const std::string& name : names) request.add_labels()->set_name(name);
    return admin_.ask<pb::LabelAddition>("addToClusterNodeLabels", request).ignoreResult();
  }

  kj::Promise<void> enrol_all() {
    auto all = kj::heapArrayBuilder<kj::Promise<void>>(users_.size());
    for (const auto& [user, masters] : users_) {
      Channel& client =
          clients_.emplace_back(loop_, workload_.client_address,
                                "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB", user);
      kj::Promise<void> in_turn = kj::READY_NOW;
      for (Master* master : masters) {
        in_turn = in_turn.then([master, &client] { return master->submit(client); });
      }
      for (Master* master : masters) {
        in_turn =
            in_turn.then([master, &client] { return master->register_once_launched(client); });
      }
      all.add(kj::mv(in_turn));
    }
    return kj::joinPromises(all.finish());
  }

  const Workload workload_;
  Size cluster_;
  Loop loop_;
  Tally tally_;
  Nodes nodes_{loop_, workload_, tally_};
  Stage stage_{loop_, workload_, tally_, nodes_};
  std::deque<Master> masters_;
  std::map<std::string, std::vector<Master*>> users_;
  std::deque<Channel> clients_;
  Channel admin_{loop_, workload_.admin_address,
                 "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB",
                 "yarn"};
};

}  // namespace
}  // namespace heddle::load

int main() try {
  using namespace heddle::load;
  std::ios::sync_with_stdio(false);
  std::string line;
  std::getline(std::cin, line);
  Run run(nlohmann::json::parse(line).get<Workload>());
  std::cout << run.register_nodes() << '\n' << std::flush;
  std::getline(std::cin, line);
  std::cout << run.start_masters() << '\n' << std::flush;
  while (run.await_input(), std::getline(std::cin, line)) {
    std::cout << run.play(nlohmann::json::parse(line).get<Wave>()) << '\n' << std::flush;
  }
  // Without closing ten thousand connections one by one.
  std::_Exit(0);
} catch (const std::exception& error) {
  heddle::load::fail(error.what());
}
