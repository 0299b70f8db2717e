// heddle-supervisor runs one container at a time for an agent, and outlives that agent: it keeps
// the logs, records the exit status, and leaves none of the container's processes behind.

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <span>
#include <string>
#include <utility>

#include "actors/agent/supervisor/capped_log.h"
#include "actors/agent/supervisor/channel.h"
#include "actors/agent/supervisor/processes.h"
#include "actors/agent/supervisor/program.h"
#include "actors/agent/supervisor/retries.h"
#include "actors/agent/supervisor/run_files.h"
#include "actors/agent/supervisor/small_files.h"

namespace heddle {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kKillRepeatInterval{20};
// A process that is stuck in the kernel, or has become another user's, cannot be killed.
constexpr std::chrono::seconds kKillTimeout{60};
constexpr std::chrono::milliseconds kUpkeepInterval{1000};
// A program that ends sooner than this has its start and its end reported together.
constexpr std::chrono::milliseconds kStartReportDelay{20};
constexpr size_t kPipeReadBytes = 65536;

int64_t wall_clock_micros() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

bool save_status(const RunStatus& status) {
  const std::string bytes = encode(status);
  return pwrite(kStatusFile.descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes);
}

struct Pipe {
  bool open() {
    if (ends[0] >= 0) close(std::exchange(ends[0], -1));
    return pipe2(ends.data(), O_CLOEXEC) == 0;
  }
  int reader() const { return ends[0]; }
  int writer() const { return ends[1]; }
  void keep_reader_only() {
    close(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
  }
  // Reads what is available, without blocking. The result is valid until the next call on any Pipe.
  std::string_view take() {
    static std::array<char, kPipeReadBytes> block;
    const ssize_t count = read(ends[0], block.data(), block.size());
    if (count == 0) {
      close(ends[0]);
      ends[0] = -1;
    }
    return {block.data(), count > 0 ? static_cast<size_t>(count) : 0};
  }

  std::array<int, 2> ends{-1, -1};
};

class Supervisor {
 public:
  Supervisor(RunSpec spec, const RunStatus& status)
      : spec_(std::move(spec)),
        log_folder_(open(spec_.log_folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
        output_log_(log_folder_, name_of(kOutputLog), spec_.log_limit_bytes),
        error_log_(log_folder_, name_of(kErrorLog), spec_.log_limit_bytes),
        status_(status) {}

  // False if the status cannot be saved.
  bool run() {
    if (spec_.follower != 0) follower_gone_at_ = SteadyClock::now() + kFollowerTimeout;
    bool launched = take_signals();
    while (launched && (launched = launch())) {
      while (reap() && !has_given_up()) wait_for_event();
      drain();
      if (spec_.writes_own_logs) cap_own_logs();
      if (!pause_for_retry()) break;
    }
    if (!launched)
      note_failure(std::string("The node cannot start a process: ") + std::strerror(errno) + ".");
    status_.end = status_.failure[0] != '\0' ? RunStatus::End::launch_failed
                  : stopped_                 ? RunStatus::End::stopped
                                             : RunStatus::End::exited;
    status_.ended_at_micros = wall_clock_micros();
    return save_status(status_);
  }

 private:
  const char* name_of(LogNames log) const {
    return spec_.writes_own_logs ? log.beside_own : log.usual;
  }

  void cap_own_logs() {
    drop_heads_of_standard_streams(log_folder_, spec_.log_limit_bytes);
    cap_own_logs_at_ = SteadyClock::now() + kUpkeepInterval;
  }

  bool take_signals() {
    // With all signals blocked, only SIGKILL can end the supervisor before its container.
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    signals_ = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return signals_ >= 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
  }

  bool launch() {
    if (!output_.open() || !error_.open() || !failure_.open()) return false;
    program_ = fork();
    if (program_ < 0) return false;
    if (program_ == 0) become_program(spec_, output_.writer(), error_.writer(), failure_.writer());
    for (Pipe* pipe : {&output_, &error_, &failure_}) pipe->keep_reader_only();
    if (spec_.retries.most == 0) spec_.environment = {};
    return true;
  }

  // False if the container is to end instead.
  bool pause_for_retry() {
    if (was_ordered_ || has_given_up() || status_.failure[0] != '\0' ||
        !retries_.take(spec_.retries, status_.wait_status, SteadyClock::now())) {
      return false;
    }
    error_log_.append("It exited with status " + std::to_string(shell_status(status_.wait_status)) +
                      ", and starts again under its retry policy.\n");
    kill_at_.reset();
    retry_at_ = SteadyClock::now() + std::chrono::milliseconds(spec_.retries.interval_ms);
    while (!was_ordered_ && SteadyClock::now() < *retry_at_) wait_for_event();
    retry_at_.reset();
    stopped_ = was_ordered_;
    return !stopped_;
  }

  // False once no descendant is left. The supervisor is a subreaper, so orphans become its
  // children.
  bool reap() {
    int wait_status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &wait_status, WNOHANG | __WALL)) > 0) {
      if (pid != program_) continue;
      status_.wait_status = wait_status;
      program_ = 0;
    }
    if (pid < 0) return false;
    if (program_ == 0) begin_stop(StopSignal::terminate);
    return true;
  }

  void wait_for_event() {
    check_follower();
    // While a log is full its pipe is not read, which blocks the program until the follower catches
    // up.
    std::array<pollfd, 6> sources{{{failure_.reader(), POLLIN},
                                   {output_log_.is_full() ? -1 : output_.reader(), POLLIN},
                                   {error_log_.is_full() ? -1 : error_.reader(), POLLIN},
                                   {kOrdersFifo.descriptor, POLLIN},
                                   {signals_, POLLIN},
                                   {spec_.follower != 0 ? kFollowerFifo.descriptor : -1, POLLIN}}};
    poll(sources.data(), sources.size(), timeout_ms());
    if (sources[0].revents != 0) read_failure();
    if (sources[1].revents != 0) keep(output_, output_log_);
    if (sources[2].revents != 0) keep(error_, error_log_);
    if (sources[3].revents != 0) read_order();
    if (sources[4].revents != 0) read_signal();
    if (sources[5].revents != 0) read_follower_note();
    if (kill_at_ && SteadyClock::now() >= *kill_at_) signal_tree(SIGKILL);
    if (spec_.writes_own_logs && SteadyClock::now() >= cap_own_logs_at_) cap_own_logs();
    if (report_start_at_ && SteadyClock::now() >= *report_start_at_) announce_status();
  }

  int timeout_ms() const {
    const auto now = SteadyClock::now();
    const auto never = SteadyClock::time_point::max();
    auto due = std::min(report_start_at_.value_or(never), retry_at_.value_or(never));
    if (kill_at_) due = std::min(due, *kill_at_ > now ? *kill_at_ : now + kKillRepeatInterval);
    if (spec_.writes_own_logs || output_log_.is_full() || error_log_.is_full()) {
      due = std::min(due, now + kUpkeepInterval);
    }
    if (due == never) return -1;
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(due - now);
    return static_cast<int>(std::clamp<int64_t>(wait.count(), 0, kUpkeepInterval.count()));
  }

  void keep(Pipe& pipe, CappedLog& log) {
    const uint64_t lost_before = log.loss().bytes;
    log.append(pipe.take());
    status_.log_hides_loss = output_log_.hides_loss() || error_log_.hides_loss() ? 1 : 0;
    if (log.loss().bytes == lost_before) return;
    const bool is_first = status_.lost_log_bytes == 0;
    status_.lost_log_bytes += log.loss().bytes - lost_before;
    status_.lost_log_cause = log.loss().cause;
    if (is_first) announce_status();
  }

  void check_follower() {
    const bool followed = SteadyClock::now() < follower_gone_at_;
    for (CappedLog* log : {&output_log_, &error_log_}) log->set_followed(followed);
  }

  void read_follower_note() {
    FollowerNote note;
    if (read(kFollowerFifo.descriptor, &note, sizeof note) != sizeof note) return;
    if (note.follower != spec_.follower) return;
    follower_gone_at_ = SteadyClock::now() + kFollowerTimeout;
    (note.is_error_log != 0 ? error_log_ : output_log_).note_read(note.read_until);
  }

  void read_failure() {
    if (failure_.reader() < 0) return;
    const std::string_view sentence = failure_.take();
    if (!sentence.empty()) return note_failure(sentence);
    if (failure_.reader() >= 0 || status_.failure[0] != '\0') return;
    if (status_.started_at_micros != 0) return;
    status_.started_at_micros = wall_clock_micros();
    report_start_at_ = SteadyClock::now() + kStartReportDelay;
  }

  void announce_status() {
    report_start_at_.reset();
    save_status(status_);
    // On failure, the agent reads the status when the supervisor ends.
    if (write(kEventsFifo.descriptor, "S", 1) < 0) return;
  }

  void read_order() {
    StopSignal order{};
    if (read(kOrdersFifo.descriptor, &order, 1) == 1) obey(order);
  }

  void read_signal() {
    signalfd_siginfo signal{};
    if (read(signals_, &signal, sizeof signal) > 0 && signal.ssi_signo == SIGTERM) {
      obey(StopSignal::terminate);
    }
  }

  void obey(StopSignal order) {
    was_ordered_ = true;
    if (!reap()) return;
    // A program that has already exited keeps its own status.
    if (program_ != 0) stopped_ = true;
    begin_stop(order);
  }

  void begin_stop(StopSignal order) {
    const auto now = SteadyClock::now();
    if (order == StopSignal::kill) {
      kill_at_ = std::min(kill_at_.value_or(now), now);
    } else if (!kill_at_) {
      kill_at_ = now + std::chrono::milliseconds(spec_.kill_delay_ms);
      signal_tree(SIGTERM);
    }
  }

  void signal_tree(int signal) const {
    // A signal to the process group reaches even members that fork faster than /proc can be read.
    if (signal == SIGKILL) {
      if (program_ != 0) kill(-program_, SIGKILL);
      if (!spec_.cgroup.empty()) write_small_file(spec_.cgroup + "/cgroup.kill", "1");
    }
    for (const ProcessInfo& process : descendants_of(getpid())) kill(process.pid, signal);
  }

  bool has_given_up() const { return kill_at_ && SteadyClock::now() > *kill_at_ + kKillTimeout; }

  // Reads at most the largest pipe's capacity, since a process outside the tree may hold the write
  // end and never stop writing.
  void drain() {
    read_failure();
    for (size_t bytes = 0; bytes <= size_t{1} << 20; bytes += kPipeReadBytes) {
      if (output_.reader() >= 0) keep(output_, output_log_);
      if (error_.reader() >= 0) keep(error_, error_log_);
    }
  }

  void note_failure(std::string_view sentence) {
    sentence.copy(status_.failure.data(), status_.failure.size() - 1);
  }

  RunSpec spec_;
  const int log_folder_;
  CappedLog output_log_;
  CappedLog error_log_;
  RunStatus status_;
  Pipe output_;
  Pipe error_;
  Pipe failure_;
  int signals_ = -1;
  pid_t program_ = 0;         // 0 once it has exited.
  bool was_ordered_ = false;  // To stop, even if the program had exited by then.
  bool stopped_ = false;
  Retries retries_;
  std::optional<SteadyClock::time_point> retry_at_;
  std::optional<SteadyClock::time_point> kill_at_;
  std::optional<SteadyClock::time_point> report_start_at_;
  SteadyClock::time_point cap_own_logs_at_;
  SteadyClock::time_point follower_gone_at_;
};

// Runs the container whose files are open. Returns an exit status.
int supervise(std::string_view name) {
  bool has_run_files = true;
  for (const RunFile& file : {kStatusFile, kEventsFifo, kOrdersFifo}) {
    has_run_files &= fcntl(file.descriptor, F_SETFD, FD_CLOEXEC) == 0;
  }
  auto spec = has_run_files ? decode_run_spec(read_to_end(kSpecDescriptor)) : std::nullopt;
  if (!spec) {
    std::fputs("heddle-supervisor is started by `heddle agent`, to run a container.\n", stderr);
    return 2;
  }
  close(kSpecDescriptor);
  if (spec->follower != 0) fcntl(kFollowerFifo.descriptor, F_SETFD, FD_CLOEXEC);
  // Before the logs are made, so that logs without a status prove that the status was damaged.
  const RunStatus first{.supervisor = getpid(), .run = run_tag(name)};
  if (!save_status(first)) return 1;
  return Supervisor(std::move(*spec), first).run() ? 0 : 1;
}

bool await_container(std::span<char> name) {
  // A process that could not be killed must not count as the next container's.
  if (waitpid(-1, nullptr, WNOHANG | __WALL) >= 0) return false;
  // Nor may a program that has reniced its session's autogroup slow the next one down.
  const std::string autogroup = read_small_file("/proc/self/autogroup");
  if (!autogroup.empty() && !autogroup.ends_with(" nice 0\n")) return false;
  // Nor may a signal that was meant for the last one stop it.
  sigset_t signals;
  sigfillset(&signals);
  for (const timespec no_wait{}; sigtimedwait(&signals, nullptr, &no_wait) > 0;) continue;
  return receive_container(name);
}

}  // namespace
}  // namespace heddle

int main(int argc, char** argv) {
  const std::span<char> name(argv[argc - 1], std::strlen(argv[argc - 1]));
  int status = heddle::supervise(name.data());
  while (status == 0 && heddle::await_container(name)) status = heddle::supervise(name.data());
  return status;
}
