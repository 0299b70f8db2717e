#include "actors/agent/containers/exit_causes.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "actors/agent/supervisor/retries.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

constexpr int kShellCannotRun = 126;
constexpr int kShellCannotFind = 127;

std::string_view usual_cause_of(int signal, bool kernel_spared_it) {
  switch (signal) {
    case SIGKILL:
      return kernel_spared_it
                 ? " Neither Heddle nor the kernel's OOM killer sent it, so another process did."
                 : " Heddle did not send it. The kernel does when the machine is out of memory: "
                   "look for its OOM killer in `dmesg` on the node, and ask for more memory-mb.";
    case SIGTERM:
    case SIGINT:
    case SIGHUP:
    case SIGQUIT:
      return " Heddle did not send it: a person or another process on the node did.";
    case SIGABRT:
      return " The program aborted, as on a failed assertion or a JVM's fatal error.";
    case SIGSEGV:
    case SIGFPE:
      return " The program crashed.";
    case SIGBUS:
      return " The program crashed, as it does if a mapped file is cut short or its disk is full.";
    case SIGILL:
      return " The program crashed, perhaps as it was built for another processor.";
    case SIGPIPE:
      return " It wrote to a pipe or a socket that nobody reads any more.";
    case SIGXCPU:
      return " It passed its limit of CPU time (`ulimit -t`).";
    case SIGXFSZ:
      return " It passed its limit on a file's size (`ulimit -f`).";
    default:
      return "";
  }
}

std::string describe_signal(int signal, bool kernel_spared_it) {
  const char* const name = sigabbrev_np(signal);
  return fmt::format("signal {}{}.{}", signal, name == nullptr ? "" : fmt::format(" (SIG{})", name),
                     usual_cause_of(signal, kernel_spared_it));
}

// Empty for a status that only the program can explain.
std::string_view shell_failure_behind(int status) {
  switch (status) {
    case kShellCannotRun:
      return "cannot be run. Check that it is executable, and built for this machine.";
    case kShellCannotFind:
      return "is not found. Check that the node has it, its libraries, and its folder in PATH.";
    default:
      return "";
  }
}

ProgramEnd end_by_itself(Time at, int wait_status, const EndCircumstances& circumstances) {
  if (WIFSIGNALED(wait_status)) {
    return {at, shell_status(wait_status),
            "Ended by " + describe_signal(WTERMSIG(wait_status), circumstances.kernel_spared_it)};
  }
  const int status = WEXITSTATUS(wait_status);
  std::string cause(shell_failure_behind(status));
  if (status > kShellSignalBase && status - kShellSignalBase <= SIGSYS) {
    cause =
        "is ended by " + describe_signal(status - kShellSignalBase, circumstances.kernel_spared_it);
  }
  if (!cause.empty()) {
    return {
        at, status,
        fmt::format("Exited with status {}, as a shell does when its command {}", status, cause)};
  }
  const bool needs_words = status != 0 && !circumstances.is_task;
  return {at, status, needs_words ? fmt::format("Exited with status {}.", status) : ""};
}

}  // namespace

ProgramEnd end_in(const RunStatus& status, const EndCircumstances& circumstances) {
  const Time at = time_from_micros(status.ended_at_micros);
  switch (status.end) {
    case RunStatus::End::launch_failed:
      return {at, exit_status::kLaunchFailed, status.failure.data()};
    case RunStatus::End::stopped:
      return {at, exit_status::kAborted,
              "Stopped because its node was shut down, or its supervisor told to stop.", true};
    case RunStatus::End::exited:
      return end_by_itself(at, status.wait_status, circumstances);
    case RunStatus::End::unreadable:
      // Not kAborted, for which the manager would rerun a task that may well have succeeded.
      return {circumstances.now, exit_status::kDisksFailed,
              fmt::format("It has ended, but the record of its exit status is damaged. Check the "
                          "disk of {} on its node.",
                          keys::kRecoveryFolder),
              true};
    default:
      if (status.supervisor == 0) {
        return {circumstances.now, exit_status::kLaunchFailed,
                "Its supervisor ended before starting it. The node's disk may be full.", true};
      }
      return {circumstances.now, exit_status::kAborted, "Lost because its supervisor was killed.",
              true};
  }
}

void explain_lost_output(const RunStatus& status, const EndCircumstances& circumstances,
                         ProgramEnd& end) {
  if (status.lost_log_bytes == 0) return;
  end.lost_output = true;
  end.diagnostics +=
      fmt::format("{}{} bytes of its output were lost, as its node could not write them to {}: {}.",
                  end.diagnostics.empty() ? "" : " ", status.lost_log_bytes, keys::kLogFolders,
                  std::strerror(status.lost_log_cause));
  // The log shows no gap, so failing the task is the only way to warn whoever reads it.
  if (status.log_hides_loss != 0 && circumstances.is_task && end.exit_status == 0) {
    end.exit_status = exit_status::kDisksFailed;
  }
}

}  // namespace heddle
