#pragma once

#include <deque>
#include <map>
#include <set>

#include "policies/model/ids.h"
#include "tools/client/container_log.h"
#include "tools/client/manager_client.h"

namespace heddle {

// Reads the logs of an application's containers as they grow, from several nodes at once, so that
// one that is out of reach does not hold up the others. It reads only while the sink has room.
// Given the job's follower id, it also reminds each node every second that the reader is there, so
// that tasks pause at the log's cap rather than lose output.
class LogFollower {
 public:
  using Clock = std::chrono::steady_clock;
  // Called once for each container, after the last of its output.
  using OnDrained = std::function<void(wire::ContainerReport::Reader)>;

  LogFollower(ManagerClient& client, ApplicationId application, LogChoice choice, LogSink& sink,
              OnDrained on_drained);

  // Takes a container's latest state. A repeat does no harm.
  void update(wire::ContainerReport::Reader container);
  // Starts the requests that are due.
  void poll();
  // Restarts the nodes' timeouts. Call it while the manager is away, when failures are not theirs.
  void forgive_failures();

  bool drained() const { return nodes_.empty(); }
  bool lost_output() const { return lost_output_; }
  // Some container had a log that the choice names.
  bool found_file() const { return found_file_; }
  // Why the manager will not let us read any log, if so.
  const std::optional<std::string>& refusal() const { return refusal_; }

 private:
  struct Followed {
    ContainerLog log;
    Message report;
  };
  struct Node {
    std::deque<uint64_t> turns;  // Containers, the longest unread first.
    bool asking = false;
    Clock::time_point due;
    Clock::time_point reminder_due;
    Duration idle_pause{};
    std::optional<Clock::time_point> failing_since;
  };
  struct Asked {
    uint64_t container;
    bool was_complete;  // When it was asked. Only then is the end of the log final.
    unsigned first_cursor;
  };

  void ask(const std::string& name, Node& node);
  void remind(const std::string& name, Node& node);
  void send(const std::string& name, unsigned cursors,
            const std::function<void(capnp::List<wire::LogCursor>::Builder)>& fill,
            std::function<void(Node&, wire::Reply::Reader)> then);
  void take_chunks(Node& node, const std::vector<Asked>& asked,
                   capnp::List<wire::LogChunk>::Reader chunks);
  void take_refusal(Node& node, const std::vector<Asked>& asked, wire::Refusal::Reader refusal);
  void retire(uint64_t container);

  ManagerClient& client_;
  const ApplicationId application_;
  const LogChoice choice_;
  LogSink& sink_;
  const OnDrained on_drained_;
  std::map<uint64_t, Followed> followed_;
  std::set<uint64_t> retired_;
  std::map<std::string, Node> nodes_;
  size_t requests_in_flight_ = 0;
  bool ever_read_ = false;
  bool lost_output_ = false;
  bool found_file_ = false;
  std::optional<std::string> refusal_;
};

}  // namespace heddle
