#include "actors/runtime/script_run.h"

#include <fcntl.h>
#include <kj/io.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <thread>

namespace heddle {
namespace {

constexpr const char* kScriptShell = "/bin/sh";
constexpr int kLongestScriptPollMs = 50;
// Enough for the largest pipe, yet bounded in case the script left a child that keeps writing.
constexpr int kMostReadsAfterExit = 256;

// The script gets its own process group, so that its children can be killed with it.
pid_t spawn_script(std::vector<std::string> command, int output) {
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
  const int error =
      posix_spawnp(&pid, arguments[0], &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == ENOEXEC && command[0] != kScriptShell) {
    // A script with no "#!" line runs under the shell, as it does when Java starts it.
    command.insert(command.begin(), kScriptShell);
    return spawn_script(std::move(command), output);
  }
  if (error != 0) throw std::system_error(error, std::generic_category());
  return pid;
}

}  // namespace

std::optional<int> run_script(std::vector<std::string> command, Duration timeout,
                              const std::stop_token& stop,
                              const std::function<void(std::string_view)>& take_output) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  // Keeping the write end open prevents end-of-file, which would make poll() return at once.
  const kj::AutoCloseFd reader(ends[0]);
  const kj::AutoCloseFd writer(ends[1]);
  fcntl(reader.get(), F_SETFL, O_NONBLOCK);
  const auto read_some = [&] {
    std::array<char, 4096> block;
    const ssize_t count = read(reader.get(), block.data(), block.size());
    if (count > 0) take_output({block.data(), static_cast<size_t>(count)});
    return count > 0;
  };
  const pid_t pid = spawn_script(std::move(command), writer.get());
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  int wait_status = 0;
  for (int poll_ms = 1; waitpid(pid, &wait_status, WNOHANG) == 0;
       poll_ms = std::min(poll_ms + 1, kLongestScriptPollMs)) {
    if (stop.stop_requested() || std::chrono::steady_clock::now() > deadline) {
      kill(-pid, SIGKILL);
      // Reap it in the background: a process that is stuck in disk I/O may not die for a long time.
      std::thread([pid] { waitpid(pid, nullptr, 0); }).detach();
      return std::nullopt;
    }
    pollfd ready{reader.get(), POLLIN};
    poll(&ready, 1, poll_ms);
    read_some();
  }
  for (int reads = 0; reads < kMostReadsAfterExit && read_some();) ++reads;
  return wait_status;
}

}  // namespace heddle
