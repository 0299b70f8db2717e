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
// Sizes that do not divide a node or a guarantee leave both a little short.
constexpr double kFilled = 0.95;
constexpr double kServed = 0.9;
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
    for (const NodeTerms& node : workload_.nodes) {
      cluster_.add(node.capacity, 1);
      if (node.label.empty()) unlabelled_vcores_ += node.capacity.vcores;
    }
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
    loop_.bytes_sent = loop_.bytes_received = 0;
    nlohmann::json figures = nlohmann::json::object();
    if (workload_.preemption) {
      figures = starve_and_preempt(wave);
    } else {
      for (Master& master : masters_) master.begin(wave);
    }
    // Calls fall off once masters begin to finish, so their rates are of the time before that.
    std::optional<nlohmann::json> rates;
    double samples = 0;
    double used = 0;
    double backlogged = 0;
    while (tally_.busy_masters > 0) {
      loop_.pause(kSample).wait(loop_.io.waitScope);
      if (seconds_of(loop_.now() - began - kLongestDrain) > wave.seconds) {
        fail(fmt::format("{} containers never ended", tally_.live.size()));
      }
      const double elapsed = seconds_of(loop_.now() - began);
      if (!rates && (elapsed >= wave.seconds || tally_.busy_masters < std::ssize(masters_))) {
        rates = {{"heartbeats_per_second", static_cast<double>(tally_.wave.heartbeats) / elapsed},
                 {"polls_per_second", static_cast<double>(tally_.wave.polls) / elapsed}};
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
    if (wave.containers > 0 && !counts.first_grant) fail("nothing was granted");
    figures.update(rates.value_or(figures));
    figures.update({{"containers", counts.completed},
                    {"bytes_sent", loop_.bytes_sent},
                    {"bytes_received", loop_.bytes_received},
                    {"preempted", counts.preempted},
                    {"polls", counts.polls},
                    {"heartbeats", counts.heartbeats},
                    {"seconds", seconds_of(loop_.now() - began)},
                    {"manager_cpu_seconds", cpu_seconds(workload_.manager_pid) - manager_before},
                    {"load_cpu_seconds", cpu_seconds(0) - load_before},
                    {"cluster_used", used / samples},
                    {"backlogged", backlogged / samples},
                    {"first_grant_at",
                     seconds_of(counts.first_grant.value_or(began) - kj::origin<kj::TimePoint>())},
                    {"wait_p50_ms", percentile(counts.waits_ms, 50)},
                    {"wait_p99_ms", percentile(counts.waits_ms, 99)}});
    return figures;
  }

 private:
  // False if the deadline comes first.
  template <class Condition>
  bool wait_until(kj::TimePoint deadline, Condition holds) {
    while (!holds()) {
      if (loop_.now() >= deadline) return false;
      loop_.pause(kSample).wait(loop_.io.waitScope);
    }
    return true;
  }

  // Some queues fill the cluster with containers that last. Then the others ask, and can get their
  // guarantees only by preemption.
  nlohmann::json starve_and_preempt(const Wave& wave) {
    const kj::TimePoint began = loop_.now();
    const kj::TimePoint deadline = began + static_cast<int64_t>(wave.seconds) * kj::SECONDS;
    nodes_.make_containers_last(true);
    for (Master& master : masters_) {
      if (!master.terms().starved) master.begin(wave);
    }
    const auto reaches = [](int64_t held, double share, int64_t whole) {
      return static_cast<double>(held) >= share * static_cast<double>(whole);
    };
    if (!wait_until(deadline,
                    [&] { return reaches(tally_.vcores_held, kFilled, unlabelled_vcores_); }))
      fail("the cluster never filled");
    const kj::TimePoint filled = loop_.now();
    std::set<std::string> starved;
    for (Master& master : masters_) {
      if (!master.terms().starved) continue;
      master.begin(wave);
      if (master.terms().label.empty()) starved.insert(master.terms().queue);
    }
    std::vector<float> waits;
    wait_until(deadline, [&] {
      const size_t served = std::erase_if(starved, [&](const std::string& queue) {
        return reaches(tally_.vcores_by_queue[queue], kServed, workload_.guaranteed_vcores);
      });
      waits.insert(waits.end(), served, static_cast<float>(seconds_of(loop_.now() - filled)));
      return starved.empty();
    });
    // A queue that was never served counts as served now, which flatters its manager.
    waits.insert(waits.end(), starved.size(), static_cast<float>(seconds_of(loop_.now() - filled)));
    for (Master& master : masters_) master.withdraw_asks();
    wait_until(loop_.now() + kLongestDrain, [&] { return tally_.asking_masters == 0; });
    nodes_.make_containers_last(false);
    return {{"fill_seconds", seconds_of(filled - began)},
            {"starved_seconds", percentile(waits, 50)},
            {"never_served", starved.size()}};
  }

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
  int64_t unlabelled_vcores_ = 0;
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
