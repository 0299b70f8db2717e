#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// How an agent and a supervisor talk. Each container has a run folder of a few files, so any later
// agent, of any later release, can take over.
namespace heddle {

struct RunFile {
  const char* name;
  int descriptor;  // The supervisor is started with it open, for reading and writing.
};

// Holds a RunStatus.
inline constexpr RunFile kStatusFile{"status", 4};
// A FIFO that gets a byte when the status changes, and reaches end of file when the supervisor is
// done with the container.
inline constexpr RunFile kEventsFifo{"events", 5};
// A FIFO of StopSignals.
inline constexpr RunFile kOrdersFifo{"orders", 6};
// A FIFO of FollowerNotes, only for a program that has a follower.
inline constexpr RunFile kFollowerFifo{"follower", 7};
// An anonymous file holding a RunSpec, so that the caller's environment never reaches a disk.
inline constexpr int kSpecDescriptor = 3;

// A socket to the agent that started the supervisor, by which it serves one container after
// another. When nothing is left of a container, the supervisor sends an IdleNote and closes the run
// files. The agent answers with the next one's name and descriptors, in the order of their numbers
// above, or closes the socket. It takes the place of standard output, which no program inherits.
inline constexpr int kChannelDescriptor = 1;
inline constexpr size_t kMostPassedDescriptors = 5;
// The name is the run folder's. It is the supervisor's argument, padded to leave room for later
// ones.
inline constexpr size_t kNameBytes = 96;

struct IdleNote {
  int64_t reaped_cpu_ticks = 0;  // Of all its containers so far.
};

enum class StopSignal : char { terminate = 'T', kill = 'K' };

// A follower is a client that streams the logs, for which the program pauses at the size cap. One
// that is silent for this long counts as gone. It is long enough for an agent or a manager to
// restart.
inline constexpr std::chrono::seconds kFollowerTimeout{10};

struct FollowerNote {
  uint64_t follower = 0;
  uint64_t is_error_log = 0;
  uint64_t read_until = 0;
};

// Rewritten in place, which needs no room on a disk that has filled since.
struct RunStatus {
  // No supervisor writes `unreadable`: the reader uses it for a file that is damaged beyond use.
  enum class End : int32_t { none, exited, stopped, launch_failed, unreadable };

  int32_t supervisor = 0;  // Its pid. Until this is written, nothing has been started.
  End end = End::none;
  int64_t started_at_micros = 0;
  int64_t ended_at_micros = 0;
  int32_t wait_status = 0;
  std::array<char, 484> failure{};  // A sentence, for launch_failed.
  // The first release's status ends here.
  uint64_t lost_log_bytes = 0;
  int32_t lost_log_cause = 0;  // An errno.
  int32_t log_hides_loss = 0;
  // The run_tag() of the folder that it was written in, or 0. A reused folder still has its last
  // container's status, until the supervisor writes over that.
  uint32_t run = 0;
  uint32_t checksum = 0;
};

// Of a run folder's name, which may be padded. Never 0.
uint32_t run_tag(std::string_view name);

// The file holds the status twice, each with its checksum, so one damaged copy costs nothing.
std::string encode(RunStatus status);
struct DecodedStatus {
  RunStatus status;
  bool is_damaged = false;  // In either copy.
};
DecodedStatus decode_run_status(std::string_view bytes);

struct UserIds {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
};

// When a program that has failed is started again, as the same container.
struct RetryPolicy {
  int64_t most = 0;  // Negative for no limit.
  int64_t interval_ms = 0;
  int64_t window_ms = 0;          // Above 0, only the restarts this recent count.
  std::vector<int64_t> statuses;  // Empty for any.
};

struct RunSpec {
  std::string log_folder;
  int64_t log_limit_bytes = 0;
  int64_t kill_delay_ms = 0;
  std::string folder;
  std::string cgroup;  // Its folder, or empty.
  bool first_oom_victim = false;
  // The program opens files of its own in the log folder, as Hadoop's containers do.
  bool writes_own_logs = false;
  uint64_t follower = 0;  // The follower's id, or 0 for none; see kFollowerTimeout.
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  // The program's account, if not the agent's. The supervisor keeps the agent's, so that the
  // program can neither kill it nor touch the run files.
  std::optional<UserIds> account;
  std::vector<std::string> input;  // The lines of its standard input.
  RetryPolicy retries;
};

// Sets NAME=VALUE in the spec's environment, replacing any other value.
void set_variable(RunSpec& spec, std::string variable);

// No string may hold a NUL.
std::string encode(const RunSpec& spec);
std::optional<RunSpec> decode_run_spec(std::string_view bytes);

}  // namespace heddle
