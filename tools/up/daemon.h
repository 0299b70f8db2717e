#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

namespace heddle {

// One process of a local cluster, which dies with this one and can be started again.
class Daemon {
 public:
  using Clock = std::chrono::steady_clock;

  Daemon(std::string title, std::vector<std::string> command, std::filesystem::path log);

  const std::string& title() const { return title_; }
  pid_t pid() const { return pid_; }  // 0 while it is down.

  // Throws InputError.
  void start();
  void signal(int number) const;
  void note_exit(int wait_status);
  // Once the log is too long, it moves to LOG.1, in place of the last one.
  void cap_log();

  // Whether it keeps failing right after its start, so that restarting is pointless.
  bool is_hopeless() const;
  bool is_due() const { return pid_ == 0 && !is_hopeless() && Clock::now() >= restart_at_; }
  // "exited with status 1"
  const std::string& last_exit() const { return last_exit_; }
  // last_exit(), with the last thing that it logged and where to find the rest.
  std::string explain_exit() const;

 private:
  std::string title_;
  std::vector<std::string> command_;
  std::filesystem::path log_;
  pid_t pid_ = 0;
  Clock::time_point started_at_;
  Clock::time_point restart_at_;
  off_t log_start_ = 0;
  int quick_failures_ = 0;
  std::string last_exit_;
};

}  // namespace heddle
