#include "tools/client/log_follower.h"

#include <fmt/core.h>

#include <algorithm>

#include "actors/runtime/wire_values.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

constexpr size_t kMaxRequestsInFlight = 12;
constexpr size_t kContainersPerRequest = 128;
constexpr Duration kShortestIdlePause = std::chrono::milliseconds(20);
constexpr Duration kLongestIdlePause = std::chrono::milliseconds(500);
// Well within kFollowerPatience, after which a supervisor counts its follower as gone.
constexpr Duration kBetweenReminders = std::chrono::seconds(1);
constexpr size_t kContainersPerReminder = 2048;
// Long enough for an agent to restart, or to find a restarted manager.
constexpr Duration kWaitForNode = std::chrono::seconds(15);

bool has_completed(const Message& container) {
  return container.as<wire::ContainerReport>().getState() == wire::ContainerState::COMPLETE;
}

}  // namespace

LogFollower::LogFollower(ManagerClient& client, ApplicationId application, LogChoice choice,
                         LogSink& sink, OnDrained on_drained)
    : client_(client),
      application_(application),
      choice_(std::move(choice)),
      sink_(sink),
      on_drained_(std::move(on_drained)) {}

void LogFollower::update(wire::ContainerReport::Reader container) {
  const uint64_t id = container.getId();
  if (container.getState() == wire::ContainerState::NEW || retired_.contains(id)) return;
  const auto [followed, added] =
      followed_.try_emplace(id, ContainerLog(application_, container, choice_));
  followed->second.report = Message::copy_of(container);
  Node& node = nodes_[container.getNode()];
  if (added) node.turns.push_back(id);
  node.due = {};
  node.idle_pause = {};
}

void LogFollower::poll() {
  const auto now = Clock::now();
  const bool has_room = sink_.has_room();
  const auto reminder_due = [this](const Node& node) {
    return choice_.follower != 0 ? node.reminder_due : Clock::time_point::max();
  };
  const auto next_call = [&](const auto* entry) {
    return std::min(reminder_due(entry->second),
                    has_room ? entry->second.due : Clock::time_point::max());
  };
  std::vector<decltype(nodes_)::pointer> due;
  for (auto& entry : nodes_) {
    if (!entry.second.asking && next_call(&entry) <= now) due.push_back(&entry);
  }
  std::ranges::stable_sort(due, {}, next_call);
  due.resize(std::min(due.size(), kMaxRequestsInFlight - requests_in_flight_));
  for (auto* entry : due) {
    auto& [name, node] = *entry;
    // A read also serves as a reminder, but only for the containers that it covers.
    const bool covers_all = has_room && node.turns.size() <= kContainersPerRequest;
    const bool only_reminds = !covers_all && reminder_due(node) <= now;
    if (covers_all || only_reminds) node.reminder_due = now + kBetweenReminders;
    only_reminds ? remind(name, node) : ask(name, node);
  }
}

void LogFollower::forgive_failures() {
  for (auto& [name, node] : nodes_) node.failing_since.reset();
}

void LogFollower::ask(const std::string& name, Node& node) {
  std::vector<Asked> asked;
  unsigned count = 0;
  for (; !node.turns.empty() && asked.size() < kContainersPerRequest; node.turns.pop_front()) {
    Followed& followed = followed_.at(node.turns.front());
    const bool is_complete = has_completed(followed.report);
    if (is_complete) followed.log.begin_last_round();
    asked.push_back({node.turns.front(), is_complete, count});
    count += followed.log.cursors();
  }
  node.due = Clock::time_point::max();  // Until the reply, unless update() brings it forward.
  const auto fill = [&](capnp::List<wire::LogCursor>::Builder cursors) {
    for (const Asked& each : asked)
      followed_.at(each.container).log.ask(cursors, each.first_cursor);
  };
  send(name, count, fill, [this, asked](Node& answering, wire::Reply::Reader reply) {
    reply.isRefusal() ? take_refusal(answering, asked, reply.getRefusal())
                      : take_chunks(answering, asked, reply.getLogs());
  });
}

void LogFollower::remind(const std::string& name, Node& node) {
  std::vector<uint64_t> reminded;
  for (const uint64_t id : node.turns) {
    // Ended containers need no reminder, but send at least one: any reminder keeps the
    // application's logs on that node from expiring.
    if (reminded.empty() || !has_completed(followed_.at(id).report)) reminded.push_back(id);
    if (reminded.size() == kContainersPerReminder) break;
  }
  const auto fill = [&](capnp::List<wire::LogCursor>::Builder cursors) {
    for (unsigned i = 0; i < reminded.size(); ++i) {
      followed_.at(reminded[i]).log.ask_to_wait(cursors, i * ContainerLog::kCursors);
    }
  };
  send(name, reminded.size() * ContainerLog::kCursors, fill,
       [this, reminded](Node& answering, wire::Reply::Reader reply) {
         if (reply.isRefusal()) return;
         answering.failing_since.reset();
         for (unsigned i = 0; i < reminded.size(); ++i) {
           followed_.at(reminded[i]).log.take_ends(reply.getLogs(), i * ContainerLog::kCursors);
         }
       });
}

void LogFollower::send(const std::string& name, unsigned cursors,
                       const std::function<void(capnp::List<wire::LogCursor>::Builder)>& fill,
                       std::function<void(Node&, wire::Reply::Reader)> then) {
  nodes_.at(name).asking = true;
  ++requests_in_flight_;
  const auto fill_request = [&](wire::Request::Builder request) {
    auto logs = request.initLogs();
    to_wire(application_, logs.initApplication());
    logs.setNode(name);
    fill(logs.initCursors(cursors));
  };
  client_.start(fill_request, [this, name, then = std::move(then)](const Message& reply) {
    Node& node = nodes_.at(name);
    node.asking = false;
    --requests_in_flight_;
    then(node, reply.as<wire::Reply>());
    if (node.turns.empty()) nodes_.erase(name);
  });
}

void LogFollower::take_chunks(Node& node, const std::vector<Asked>& asked,
                              capnp::List<wire::LogChunk>::Reader chunks) {
  node.failing_since.reset();
  ever_read_ = true;
  bool more = false;
  bool got_data = false;
  std::vector<uint64_t> served;  // Queued last, so that a task with much output starves no other.
  for (unsigned i = 0; i < asked.size(); ++i) {
    const auto [id, was_complete, first_cursor] = asked[i];
    Followed& followed = followed_.at(id);
    const auto progress = followed.log.take(chunks, first_cursor, sink_);
    more |= progress.more;
    got_data |= progress.got_data;
    if (was_complete && !progress.more) {
      const auto report = followed.report.as<wire::ContainerReport>();
      if (progress.missing && report.getStartedAt() != 0) {
        sink_.notice(describe_missing_log(report.getTaskIndex(), view(report.getNode())));
        lost_output_ = true;
      }
      retire(id);
    } else if (progress.got_data) {
      served.push_back(id);
    } else {
      node.turns.push_back(id);
    }
  }
  node.turns.insert(node.turns.end(), served.begin(), served.end());
  const bool busy = got_data || asked.size() == kContainersPerRequest;
  node.idle_pause =
      std::clamp(busy ? Duration{} : 2 * node.idle_pause, kShortestIdlePause, kLongestIdlePause);
  node.due = std::min(node.due, Clock::now() + (more ? Duration{} : node.idle_pause));
}

void LogFollower::take_refusal(Node& node, const std::vector<Asked>& asked,
                               wire::Refusal::Reader refusal) {
  const auto now = Clock::now();
  if (!node.failing_since) node.failing_since = now;
  const bool give_up = !refusal.getRetriable() || now - *node.failing_since >= kWaitForNode;
  node.due = now + kLongestIdlePause;
  for (const auto [id, was_complete, first_cursor] : asked) {
    const auto report = followed_.at(id).report.as<wire::ContainerReport>();
    const bool ran = report.getStartedAt() != 0;
    if (!was_complete && !refusal.getRetriable() && !ever_read_) refusal_ = refusal.getMessage();
    if (!was_complete || (ran && !give_up)) {
      node.turns.push_back(id);
      continue;
    }
    if (ran) {
      sink_.notice(fmt::format("cannot read the rest of task {}'s output: {}",
                               report.getTaskIndex(), view(refusal.getMessage())));
      // A task that was lost with its node is rerun from the start, so whatever it wrote unseen
      // does not count as lost output.
      const bool is_repeated =
          choice_.follower != 0 && report.getExitStatus() == exit_status::kAborted;
      lost_output_ |= !is_repeated || followed_.at(id).log.is_behind();
    }
    retire(id);
  }
}

void LogFollower::retire(uint64_t container) {
  auto retired = followed_.extract(container);
  retired_.insert(container);
  retired.mapped().log.finish(sink_);
  lost_output_ |= retired.mapped().log.has_lost_bytes();
  found_file_ |= !retired.mapped().log.listing().empty();
  on_drained_(retired.mapped().report.as<wire::ContainerReport>());
}

}  // namespace heddle
