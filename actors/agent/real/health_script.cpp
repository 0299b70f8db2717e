#include "actors/agent/real/health_script.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <kj/io.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "actors/agent/real/folder_tree.h"
#include "policies/setting_text.h"

namespace heddle {
namespace {

constexpr size_t kMostScriptLineBytes = 512;
constexpr size_t kMostScriptErrorBytes = 1024;
constexpr int kScriptPollMs = 50;
constexpr int kMostReadsAfterExit = 256;  // The largest pipe, in case a child goes on writing.

// Keeps the first lines that begin with ERROR, of any amount of output.
class ErrorLines {
 public:
  // False if there was nothing to read.
  bool read_from(int pipe) {
    std::array<char, 4096> block;
    const ssize_t count = read(pipe, block.data(), block.size());
    for (ssize_t i = 0; i < count; ++i) {
      if (block[i] == '\n') {
        end_line();
      } else if (line_.size() < kMostScriptLineBytes) {
        line_ += block[i];
      }
    }
    return count > 0;
  }

  std::string take() {
    end_line();
    return std::move(errors_);
  }

 private:
  void end_line() {
    if (line_.starts_with("ERROR") && errors_.size() < kMostScriptErrorBytes) {
      errors_ += fmt::format("{}{}", errors_.empty() ? "" : "; ", trimmed(line_));
    }
    line_.clear();
  }

  std::string line_;
  std::string errors_;
};

// In a group of its own, so that all of it can be killed.
pid_t spawn_health_script(std::vector<std::string> command, int output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, arguments[0], &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  if (error != 0) throw_errno("cannot run", command[0]);
  return pid;
}

std::string watch_health_script(const HealthScript& script, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot run", script.command[0]);
  // The writer stays open here, so the reader is ready only when there is something to read.
  const kj::AutoCloseFd reader(ends[0]);
  const kj::AutoCloseFd writer(ends[1]);
  fcntl(reader.get(), F_SETFL, O_NONBLOCK);
  const pid_t pid = spawn_health_script(script.command, writer.get());
  const auto deadline = std::chrono::steady_clock::now() + script.timeout;
  ErrorLines errors;
  int wait_status = 0;
  while (waitpid(pid, &wait_status, WNOHANG) == 0) {
    if (stop.stop_requested() || std::chrono::steady_clock::now() > deadline) {
      kill(-pid, SIGKILL);
      // One that is stuck on a disk cannot die yet, and the report must not wait for it.
      std::thread([pid] { waitpid(pid, nullptr, 0); }).detach();
      return fmt::format("timed out after {:g} s", to_seconds(script.timeout));
    }
    pollfd ready{reader.get(), POLLIN};
    poll(&ready, 1, kScriptPollMs);
    errors.read_from(reader.get());
  }
  for (int reads = 0; reads < kMostReadsAfterExit && errors.read_from(reader.get());) ++reads;
  const std::string said = errors.take();
  return wait_status != 0 || said.empty() ? "" : "says: " + said;
}

}  // namespace

std::string run_health_script(const HealthScript& script, const std::stop_token& stop) {
  std::string finding;
  try {
    finding = watch_health_script(script, stop);
  } catch (const std::system_error& error) {
    finding = fmt::format("cannot be run ({})", error.code().message());
  }
  if (finding.empty()) return {};
  return fmt::format("The health script {} {}{}", script.command[0], finding,
                     finding.ends_with('.') ? " " : ". ");
}

}  // namespace heddle
