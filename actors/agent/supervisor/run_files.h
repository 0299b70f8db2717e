#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// How an agent and a supervisor talk. Each container has a run folder of three files, so any later
// agent, of any later release, can take over.
namespace heddle {

struct RunFile {
  const char* name;
  int descriptor;  // The supervisor is started with it open, for reading and writing.
};

// Holds a RunStatus.
inline constexpr RunFile kStatusFile{"status", 4};
// A FIFO that gets a byte when the program has started, and ends when the supervisor does.
inline constexpr RunFile kEventsFifo{"events", 5};
// A FIFO of StopOrders.
inline constexpr RunFile kOrdersFifo{"orders", 6};
// An anonymous file holding a RunSpec, so that the caller's environment never reaches a disk.
inline constexpr int kSpecDescriptor = 3;

enum class StopOrder : char { terminate = 'T', kill = 'K' };

// Rewritten in place, which needs no room on a disk that has filled since. Only append to it.
struct RunStatus {
  enum class End : int32_t { none, exited, stopped, launch_failed };

  int32_t supervisor = 0;  // Its pid. Until this is written, nothing has been started.
  End end = End::none;
  int64_t started_at_micros = 0;
  int64_t ended_at_micros = 0;
  int32_t wait_status = 0;
  std::array<char, 484> failure{};  // A sentence, for launch_failed.
};
static_assert(sizeof(RunStatus) == 512, "one sector is written whole or not at all");

struct UserIds {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
};

struct RunSpec {
  std::string log_folder;
  int64_t log_limit_bytes = 0;
  int64_t kill_delay_ms = 0;
  std::string folder;
  std::string cgroup;  // Its folder, or empty.
  bool first_oom_victim = false;
  // As Hadoop's do, the program opens files of its own in the log folder.
  bool writes_own_logs = false;
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  // The program's, if not the agent's. The supervisor keeps the agent's, so that the program can
  // neither kill it nor touch the run files.
  std::optional<UserIds> account;
};

// NAME=VALUE, in place of any other value.
void set_variable(RunSpec& spec, std::string variable);

// No string may hold a NUL.
std::string encode(const RunSpec& spec);
std::optional<RunSpec> decode_run_spec(std::string_view bytes);

// These serve /proc and cgroups too, whose files have no size and take one write.
std::string read_to_end(int descriptor);
std::string read_small_file(const std::string& path);  // Empty if it cannot be read.
bool write_small_file(const std::string& path, std::string_view text);

}  // namespace heddle
