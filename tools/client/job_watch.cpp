#include "tools/client/job_watch.h"

#include <fmt/core.h>

#include <algorithm>

#include "actors/gateway/reports/report_fields.h"
#include "actors/runtime/wire_values.h"
#include "policies/model/exit_status.h"
#include "tools/client/application_report.h"
#include "tools/client/log_follower.h"
#include "tools/client/report_text.h"

namespace heddle {
namespace {

constexpr Duration kWatchTick = std::chrono::milliseconds(20);
constexpr Duration kStatusRetry = std::chrono::milliseconds(200);
// A busy job's changes are fetched together, which costs its manager and nodes far less. The pause
// is a small part of the time watched so far, so that it hardly delays a short job's end.
constexpr Duration kLongestStatusPause = std::chrono::milliseconds(50);
constexpr int kWatchedTimePerPause = 20;
constexpr Duration kMentionOutageAfter = std::chrono::seconds(3);
constexpr Duration kAskWhyAfter = std::chrono::seconds(3);
// A container on a node that is out of reach counts as running until the node expires, so the wait
// after the job's end is bounded.
constexpr Duration kWaitForContainersToStop = std::chrono::seconds(20);

std::string describe_exit(wire::ContainerReport::Reader container) {
  const int32_t status = container.getExitStatus();
  std::string sentence =
      fmt::format("task {} on {} ", container.getTaskIndex(), view(container.getNode()));
  switch (status) {
    case 0:
      sentence += "succeeded";
      break;
    case exit_status::kPreempted:
      sentence += "was preempted";
      break;
    case exit_status::kEvicted:
      sentence += "was evicted";
      break;
    case exit_status::kAborted:
      sentence += "was interrupted";
      break;
    case exit_status::kLaunchFailed:
      sentence += "could not start";
      break;
    default:
      sentence += fmt::format("failed with exit status {}", status);
  }
  const std::string_view diagnostics = view(container.getDiagnostics());
  return diagnostics.empty() ? sentence : fmt::format("{}: {}", sentence, diagnostics);
}

bool has_lost_output(wire::ContainerReport::Reader container) {
  return container.getAttempt() == 0 && container.getLostOutput();
}

class JobWatch {
 public:
  JobWatch(ManagerClient& client, JobConsole& console, const WatchSettings& settings)
      : client_(client),
        console_(console),
        settings_(settings),
        logs_(client, settings.application, settings.logs, console,
              [this](auto ended) { tell_of_exit(ended); }) {}

  ~JobWatch() {
    client_.abandon_calls();
    console_.clear_progress();
  }

  WatchOutcome run() {
    while (!is_over()) {
      ask_what_is_due();
      if (settings_.narrate && report_) console_.progress(progress_line());
      client_.dispatch(time_to_wait());
      if (logs_.refusal() && !settings_.narrate) throw InputError(*logs_.refusal());
    }
    const bool succeeded = report().getSummary().getFinalStatus() == wire::FinalStatus::SUCCEEDED;
    if (report().getTasksRunning() > 0) {
      console_.notice(fmt::format("{} of its tasks have not been seen to stop; see 'heddle nodes'",
                                  report().getTasksRunning()));
    }
    if (settings_.narrate && !succeeded) console_.notice(describe_ending());
    const bool lost_output = node_lost_output_ || logs_.lost_output() || !logs_.drained();
    if (settings_.narrate && succeeded && lost_output) {
      console_.notice(fmt::format("{} succeeded, but some of its output is missing",
                                  to_string(settings_.application)));
    }
    console_.flush();
    return {succeeded, lost_output, logs_.found_file()};
  }

 private:
  using Clock = LogFollower::Clock;

  wire::ApplicationReport::Reader report() const {
    return report_.as<wire::Reply>().getApplication();
  }

  bool is_over() const {
    if (!ended_at_) return false;
    if (report().getTasksRunning() == 0) return logs_.drained();
    return Clock::now() - *ended_at_ >= kWaitForContainersToStop;
  }

  Duration time_to_wait() const {
    if (asking_status_) return kWatchTick;
    return std::clamp(std::chrono::ceil<Duration>(status_due_ - Clock::now()), Duration{},
                      kWatchTick);
  }

  Duration status_pause() const {
    const auto watched = std::chrono::ceil<Duration>(Clock::now() - began_at_);
    return ended_at_ ? kStatusRetry : std::min(watched / kWatchedTimePerPause, kLongestStatusPause);
  }

  void ask_what_is_due() {
    // Keep asking after the job's end, while logs are read, to tell a manager's outage from a
    // node's.
    if (!asking_status_ && Clock::now() >= status_due_) ask_status();
    logs_.poll();
    if (settings_.narrate && console_.shows_progress() && report_ && !ended_at_ && !asking_why_ &&
        report().getTasksWaiting() > 0 && Clock::now() >= why_due_) {
      ask_why();
    }
  }

  void ask_status() {
    asking_status_ = true;
    const auto fill = [this](wire::Request::Builder request) {
      to_wire(settings_.application, request.initStatus().initApplication());
      request.getStatus().setSinceVersion(report_ ? report().getVersion() : 0);
    };
    client_.start(fill, [this](const Message& reply) {
      asking_status_ = false;
      const auto answer = reply.as<wire::Reply>();
      answer.isRefusal() ? take_refusal(answer.getRefusal()) : take_report(reply);
    });
  }

  void take_report(const Message& reply) {
    const auto now = Clock::now();
    const uint32_t waiting_before = report_ ? report().getTasksWaiting() : 0;
    report_ = reply;
    status_due_ = now + status_pause();
    if (report().getTasksWaiting() != waiting_before) why_due_ = now + kAskWhyAfter;
    if (has_ended(report()) && !ended_at_) ended_at_ = now;
    out_of_reach_since_.reset();
    if (std::exchange(mentioned_outage_, false)) console_.notice("the manager is back");

    for (const auto container : containers_by_task(report())) {
      if (settings_.only_task && container.getTaskIndex() != settings_.only_task) continue;
      if (settings_.only_container && container.getId() != settings_.only_container) continue;
      // A live container's diagnostics are its notice of preemption.
      if (settings_.narrate && container.getState() != wire::ContainerState::COMPLETE &&
          container.getDiagnostics().size() > 0) {
        console_.notice(
            fmt::format("task {}: {}", container.getTaskIndex(), view(container.getDiagnostics())));
      }
      settings_.show_output ? logs_.update(container) : tell_of_exit(container);
    }
  }

  void take_refusal(wire::Refusal::Reader refusal) {
    const std::string cause = refusal.getMessage();
    if (!refusal.getRetriable()) throw InputError(cause);
    const auto now = Clock::now();
    status_due_ = now + kStatusRetry;
    logs_.forgive_failures();
    if (!out_of_reach_since_) out_of_reach_since_ = now;
    const auto outage = now - *out_of_reach_since_;
    if (outage >= settings_.patience) {
      throw Unavailable(
          fmt::format("{0}\nThe job may still be running: 'heddle wait {1}' waits for "
                      "it, and 'heddle kill {1}' ends it.",
                      cause, to_string(settings_.application)));
    }
    if (outage >= kMentionOutageAfter && !std::exchange(mentioned_outage_, true)) {
      console_.notice(fmt::format("the manager does not answer; waiting up to {} for it",
                                  span_text(settings_.patience)));
    }
  }

  void ask_why() {
    asking_why_ = true;
    const auto fill = [this](auto request) { to_wire(settings_.application, request.initWhy()); };
    client_.start(fill, [this](const Message& reply) {
      asking_why_ = false;
      why_due_ = Clock::now() + kAskWhyAfter;
      if (!reply.as<wire::Reply>().isReasons() || ended_at_) return;
      for (const auto reason : reply.as<wire::Reply>().getReasons()) {
        if (reason.getCode() == "nothing_pending") continue;  // The wait had just ended.
        if (!reasons_told_.insert(reason.getCode()).second) continue;
        console_.notice(fmt::format("waiting: {}", view(reason.getMessage())));
      }
    });
  }

  // Reports a container's failure. A killed job's tasks are left out, since the job's own ending
  // explains them. So are a master's containers, since only the master knows what their statuses
  // mean.
  void tell_of_exit(wire::ContainerReport::Reader container) {
    const int32_t status = container.getExitStatus();
    const bool masters_own =
        container.getAttempt() != 0 && !container.getMaster() && status != exit_status::kPreempted;
    if (!settings_.narrate || container.getState() != wire::ContainerState::COMPLETE ||
        (status == 0 && !has_lost_output(container)) || status == exit_status::kKilledByManager ||
        masters_own) {
      return;
    }
    node_lost_output_ |= has_lost_output(container);
    if (exits_told_.insert(container.getId()).second) console_.notice(describe_exit(container));
  }

  std::string progress_line() const {
    if (const auto summary = report().getSummary(); summary.hasAttempt()) {
      return fmt::format("{} {}, {} containers, {}", to_string(settings_.application),
                         state_name(summary.getState()), report().getTasksRunning(),
                         elapsed_text(summary.getSubmittedAt()));
    }
    std::string line =
        fmt::format("{} {}/{} done, {} running, {} waiting", to_string(settings_.application),
                    report().getTasksSucceeded(), report().getSummary().getTasks(),
                    report().getTasksRunning(), report().getTasksWaiting());
    if (report().getTasksFailed() > 0)
      line += fmt::format(", {} failed", report().getTasksFailed());
    return fmt::format("{}, {}", line, elapsed_text(report().getSummary().getSubmittedAt()));
  }

  std::string describe_ending() const {
    const auto summary = report().getSummary();
    std::string cause = report().getDiagnostics();
    if (summary.getFinalStatus() == wire::FinalStatus::FAILED && !exits_told_.empty() &&
        !summary.hasAttempt()) {
      // The job's diagnostics would repeat a task's, which were just shown.
      cause = fmt::format(
          "{} of {} succeeded", report().getTasksSucceeded(),
          summary.getTasks() == 1 ? "1 task" : fmt::format("{} tasks", summary.getTasks()));
    }
    return fmt::format("{} ended as {}{}{}", to_string(settings_.application),
                       state_name(summary.getFinalStatus()), cause.empty() ? "" : ": ", cause);
  }

  ManagerClient& client_;
  JobConsole& console_;
  const WatchSettings settings_;
  LogFollower logs_;
  Message report_;  // The latest wire::Reply that held a report.
  bool asking_status_ = false;
  bool asking_why_ = false;
  bool mentioned_outage_ = false;
  bool node_lost_output_ = false;
  const Clock::time_point began_at_ = Clock::now();
  Clock::time_point status_due_;
  Clock::time_point why_due_;
  std::optional<Clock::time_point> ended_at_;
  std::optional<Clock::time_point> out_of_reach_since_;
  std::set<uint64_t> exits_told_;
  std::set<std::string> reasons_told_;
};

}  // namespace

WatchOutcome watch_job(ManagerClient& client, JobConsole& console, const WatchSettings& settings) {
  return JobWatch(client, console, settings).run();
}

}  // namespace heddle
