#include "actors/agent/isolation/supervisor_pool.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <vector>

#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/supervisor/channel.h"
#include "actors/agent/supervisor/small_files.h"
#include "actors/runtime/spawn.h"

namespace heddle {
namespace {

constexpr int kRunFileFlags = O_RDWR | O_CREAT | O_NONBLOCK;

// In the order of their descriptors.
std::vector<RunFile> run_files_of(bool has_follower) {
  std::vector<RunFile> files{kStatusFile, kEventsFifo, kOrdersFifo};
  if (has_follower) files.push_back(kFollowerFifo);
  return files;
}

// The child inherits the lock on the agent's state folder, and closes it only once it has the run
// files open. So the next agent cannot mistake a supervisor that is starting for one that never
// ran.
SupervisorProcess spawn_supervisor(const std::filesystem::path& program,
                                   const std::filesystem::path& folder, int spec,
                                   const std::vector<RunFile>& run_files) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot start", program);
  }
  kj::AutoCloseFd ours(ends[0]);
  const kj::AutoCloseFd theirs(ends[1]);
  const auto arrange_files = [&](posix_spawn_file_actions_t* files) {
    posix_spawn_file_actions_adddup2(files, theirs.get(), kChannelDescriptor);
    posix_spawn_file_actions_adddup2(files, spec, kSpecDescriptor);
    for (const int standard : {STDIN_FILENO, STDERR_FILENO}) {
      posix_spawn_file_actions_addopen(files, standard, "/dev/null", O_RDWR, 0);
    }
    for (const RunFile& file : run_files) {
      posix_spawn_file_actions_addopen(files, file.descriptor, (folder / file.name).c_str(),
                                       kRunFileFlags, 0600);
    }
    posix_spawn_file_actions_addclosefrom_np(files, run_files.back().descriptor + 1);
    posix_spawn_file_actions_addchdir_np(files, "/");
  };
  const std::array<char*, 1> no_environment{nullptr};
  const std::string name = fmt::format("{:{}}", folder.filename().string(), kNameBytes);
  return {spawn_process(program, {program.filename(), name}, no_environment.data(),
                        ChildSignals::blocked, arrange_files),
          std::move(ours)};
}

// Descriptors stay open on their way, so from the moment that they are sent, the next agent sees a
// live supervisor. False if this one has gone.
bool hand_over(const SupervisorProcess& supervisor, const std::filesystem::path& folder, int spec,
               const std::vector<RunFile>& run_files) {
  std::vector<kj::AutoCloseFd> opened;
  std::vector<int> descriptors{spec};
  for (const RunFile& file : run_files) {
    opened.emplace_back(open((folder / file.name).c_str(), kRunFileFlags | O_CLOEXEC, 0600));
    if (opened.back().get() < 0) throw_errno("cannot open", folder / file.name);
    descriptors.push_back(opened.back().get());
  }
  return send_container(supervisor.channel.get(), folder.filename().string(), descriptors);
}

// Closing its socket would end it too, but not if it has been paused.
void end_idle_supervisor(const SupervisorProcess& supervisor) {
  kill(supervisor.pid, SIGKILL);
  waitpid(supervisor.pid, nullptr, 0);
}

}  // namespace

SupervisorHandle SupervisorPool::start(const std::filesystem::path& run_folder, RunSpec spec) {
  make_run_folder(run_folder, spec.follower != 0);
  SupervisorHandle handle(run_folder);
  if (handle.descriptor() < 0) throw_errno("cannot open", run_folder);
  set_variable(spec, run_marker(run_folder));
  const kj::AutoCloseFd encoded = anonymous_file(encode(spec), "the command");
  const std::vector<RunFile> run_files = run_files_of(spec.follower != 0);
  for (; !supervisors_.empty(); supervisors_.pop_back()) {
    SupervisorProcess& spare = supervisors_.back().value;
    if (hand_over(spare, run_folder, encoded.get(), run_files)) {
      handle.attach(std::move(spare));
      supervisors_.pop_back();
      return handle;
    }
    end_idle_supervisor(spare);
  }
  handle.attach(spawn_supervisor(program_, run_folder, encoded.get(), run_files));
  return handle;
}

void SupervisorPool::make_run_folder(const std::filesystem::path& run_folder, bool has_follower) {
  if (!folders_.empty() && rename(folders_.back().value.c_str(), run_folder.c_str()) == 0) {
    folders_.pop_back();
  } else if (mkdir(run_folder.c_str(), S_IRWXU) != 0) {
    throw_errno("cannot create", run_folder);
  }
  for (const RunFile& file : run_files_of(has_follower)) {
    if (file.descriptor == kStatusFile.descriptor) continue;
    if (mkfifo((run_folder / file.name).c_str(), 0600) != 0 && errno != EEXIST) {
      throw_errno("cannot create", run_folder);
    }
  }
}

bool SupervisorPool::take_back(SupervisorHandle& handle) {
  auto idle = handle.take_idle();
  if (!idle) return false;
  supervisors_.push_back({std::move(*idle)});
  return true;
}

// A FIFO that no one has open holds nothing, and a status with a tag cannot pass for another
// container's, even after a loss of power.
void SupervisorPool::take_back(const std::filesystem::path& run_folder) {
  const DecodedStatus last = decode_run_status(read_small_file(run_folder / kStatusFile.name));
  auto spare = run_folder.parent_path() / fmt::format("spare-{}", ++folders_taken_);
  if (last.status.run != 0 && !last.is_damaged && rename(run_folder.c_str(), spare.c_str()) == 0) {
    folders_.push_back({std::move(spare)});
  } else {
    remove_tree(run_folder);
  }
}

void SupervisorPool::drop_spares_until(Clock::time_point limit) {
  for (; !supervisors_.empty() && supervisors_.front().since <= limit; supervisors_.pop_front()) {
    end_idle_supervisor(supervisors_.front().value);
  }
  for (; !folders_.empty() && folders_.front().since <= limit; folders_.pop_front()) {
    remove_tree(folders_.front().value);
  }
}

}  // namespace heddle
