#include "actors/agent/supervisor/program.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/keyctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "actors/agent/supervisor/small_files.h"

namespace heddle {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Short enough to leave the cause room in RunStatus::failure, and cut between characters.
std::string abridged(const std::string& name) {
  size_t length = 350;
  if (name.size() <= length) return name;
  while (length > 0 && (name[length] & 0xC0) == 0x80) --length;
  return name.substr(0, length) + "...";
}

std::string why_exec_failed(const std::string& program, int cause) {
  if (cause != ENOENT) return std::strerror(cause);
  if (program.find('/') == std::string::npos) {
    return "no such program was found in the job's PATH on this node";
  }
  return access(program.c_str(), F_OK) == 0 ? "its interpreter was not found on this node"
                                            : "there is no such file on this node";
}

bool become_user(const UserIds& ids) {
  // So that the program can open /dev/stdout and /dev/stderr.
  if (fchown(STDOUT_FILENO, ids.user, ids.group) != 0 ||
      fchown(STDERR_FILENO, ids.user, ids.group) != 0) {
    return false;
  }
  // Leave the agent's session keyring. A failure is ignored, as the kernel may have no keyrings.
  syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr);
  // Capabilities are dropped explicitly: changing the user keeps the inheritable ones, and under
  // some secure bits all of them.
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  return setgroups(ids.groups.size(), ids.groups.data()) == 0 &&
         setresgid(ids.group, ids.group, ids.group) == 0 &&
         setresuid(ids.user, ids.user, ids.user) == 0 &&
         syscall(SYS_capset, &header, none.data()) == 0;
}

bool take_as_input(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  const int file = memfd_create("input", MFD_CLOEXEC);
  return pwrite(file, text.data(), text.size(), 0) == std::ssize(text) &&
         dup2(file, STDIN_FILENO) == STDIN_FILENO;
}

std::string enter_and_execute(RunSpec& spec) {
  if (!spec.input.empty() && !take_as_input(spec.input))
    return std::string("Cannot give the program its input: ") + std::strerror(errno) + ".";
  if (!spec.cgroup.empty() && !write_small_file(spec.cgroup + "/cgroup.procs", "0")) {
    return "Cannot join the cgroup " + abridged(spec.cgroup) + ": " + std::strerror(errno) + ".";
  }
  if (spec.first_oom_victim) write_small_file("/proc/self/oom_score_adj", "1000");
  if (spec.account && !become_user(*spec.account)) {
    const std::string cause = std::strerror(errno);
    return "Cannot run as uid " + std::to_string(spec.account->user) + ": " + cause + ".";
  }
  if (chdir(spec.folder.c_str()) != 0) {
    const std::string cause = std::strerror(errno);
    return "Cannot start in the folder " + abridged(spec.folder) + " on this node: " + cause +
           ". Run from a folder that every node has, or use --ship.";
  }
  std::vector<char*> arguments = pointers_to(spec.arguments);
  std::vector<char*> environment = pointers_to(spec.environment);
  environ = environment.data();  // Where execvp looks for PATH.
  execvp(arguments[0], arguments.data());
  const std::string cause = why_exec_failed(spec.arguments[0], errno);
  environ = nullptr;
  return "Cannot run " + abridged(spec.arguments[0]) + ": " + cause + ".";
}

}  // namespace

void become_program(RunSpec& spec, int output_pipe, int error_pipe, int failure_pipe) {
  // A group of its own, so that a script's `kill 0` spares the supervisor.
  setpgid(0, 0);
  dup2(output_pipe, STDOUT_FILENO);
  dup2(error_pipe, STDERR_FILENO);
  // A raw system call, since posix_spawn leaves libc's two private signals ignored, and libc's
  // sigaction() refuses to reset those.
  const std::array<uint64_t, 4> default_action{};
  for (int number = 1; number < NSIG; ++number) {
    syscall(SYS_rt_sigaction, number, default_action.data(), nullptr, NSIG / 8);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  const std::string failure = enter_and_execute(spec);
  _exit(write(failure_pipe, failure.data(), failure.size()) > 0 ? 127 : 126);
}

}  // namespace heddle
