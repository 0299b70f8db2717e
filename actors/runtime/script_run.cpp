#include "actors/runtime/script_run.h"

#include <fcntl.h>
#include <kj/io.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <thread>

#include "actors/runtime/spawn.h"

namespace heddle {
namespace {

constexpr const char* kScriptShell = "/bin/sh";
constexpr int kLongestScriptPollMs = 50;
// Enough for the largest pipe, yet bounded in case the script left a child that keeps writing.
constexpr int kMostReadsAfterExit = 256;

// The script gets its own process group, so that its children can be killed with it.
pid_t spawn_script(std::vector<std::string> command, char* const* environment, int output) {
  try {
    return spawn_process(
        command[0], command, environment, ChildSignals::unblocked, [&](auto* files) {
          posix_spawn_file_actions_adddup2(files, output, STDOUT_FILENO);
          posix_spawn_file_actions_addopen(files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
          posix_spawn_file_actions_addopen(files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
          posix_spawn_file_actions_addclosefrom_np(files, STDERR_FILENO + 1);
        });
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::executable_format_error || command[0] == kScriptShell) throw;
  }
  // A script with no "#!" line runs under the shell, as it does when Java starts it.
  command.insert(command.begin(), kScriptShell);
  return spawn_script(std::move(command), environment, output);
}

}  // namespace

std::optional<int> run_script(std::vector<std::string> command, Duration timeout,
                              const std::stop_token& stop,
                              const std::function<void(std::string_view)>& take_output,
                              std::optional<std::vector<std::string>> environment) {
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
  const pid_t pid = spawn_script(
      std::move(command), environment ? pointers_to(*environment).data() : environ, writer.get());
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
