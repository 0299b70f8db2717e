#include "tools/up/daemon.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <kj/io.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>

#include "policies/model/input_error.h"

namespace heddle {
namespace {

constexpr std::chrono::seconds kQuickFailure{5};
constexpr int kMostQuickFailures = 4;
constexpr off_t kMostDaemonLogBytes = off_t{16} << 20;

[[noreturn]] void become_daemon(char* const* arguments, int log, pid_t parent) {
  // In a session of its own, it is spared the terminal's Ctrl-C, and is stopped in good order.
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  closefrom(STDERR_FILENO + 1);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execv(arguments[0], arguments);
  _exit(127);
}

}  // namespace

Daemon::Daemon(std::string title, std::vector<std::string> command, std::filesystem::path log)
    : title_(std::move(title)), command_(std::move(command)), log_(std::move(log)) {}

void Daemon::start() {
  std::error_code ignored;
  std::filesystem::create_directories(log_.parent_path(), ignored);
  const kj::AutoCloseFd log(open(log_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  if (log.get() < 0) {
    throw InputError(fmt::format("cannot write {}: {}", log_.string(), std::strerror(errno)));
  }
  log_start_ = lseek(log.get(), 0, SEEK_END);
  std::vector<char*> arguments;
  arguments.reserve(command_.size() + 1);
  for (std::string& argument : command_) arguments.push_back(argument.data());
  arguments.push_back(nullptr);

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) become_daemon(arguments.data(), log.get(), parent);
  if (child < 0) throw InputError(fmt::format("cannot start {}: {}", title_, std::strerror(errno)));
  pid_ = child;
  started_at_ = Clock::now();
}

void Daemon::signal(int number) const {
  if (pid_ != 0) kill(pid_, number);
}

void Daemon::note_exit(int wait_status) {
  pid_ = 0;
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  last_exit_ = signal != 0 ? fmt::format("was ended by signal {}", signal)
                           : fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  const bool was_told_to = wait_status == 0 || signal == SIGKILL || signal == SIGTERM;
  const bool failed_quickly = !was_told_to && Clock::now() - started_at_ < kQuickFailure;
  quick_failures_ = failed_quickly ? quick_failures_ + 1 : 0;
  restart_at_ = Clock::now() + std::chrono::milliseconds(250) * quick_failures_;
}

// The daemon keeps the file open for appending, so that is copied and emptied. It thus never waits
// for this process, at the price of a line that it writes between the two steps.
void Daemon::cap_log() {
  struct stat status{};
  if (stat(log_.c_str(), &status) != 0 || status.st_size <= kMostDaemonLogBytes) return;
  const kj::AutoCloseFd log(open(log_.c_str(), O_RDWR | O_CLOEXEC));
  const kj::AutoCloseFd older(
      open((log_.string() + ".1").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  const off_t bound = status.st_size + kMostDaemonLogBytes;
  for (off_t offset = 0; offset < bound;) {
    if (sendfile(older.get(), log.get(), &offset, bound - offset) <= 0) break;
  }
  if (ftruncate(log.get(), 0) == 0) log_start_ = 0;
}

bool Daemon::is_hopeless() const { return quick_failures_ >= kMostQuickFailures; }

std::string Daemon::explain_exit() const {
  std::ifstream log(log_);
  log.seekg(log_start_);
  std::string last_line = "it wrote nothing";
  for (std::string line; std::getline(log, line);) {
    if (!line.empty()) last_line = line;
  }
  if (last_line.starts_with("heddle: ")) last_line.erase(0, std::strlen("heddle: "));
  return fmt::format("{} {}: {} (its log is {})", title_, last_exit_, last_line, log_.string());
}

}  // namespace heddle
