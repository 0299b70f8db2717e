#include "actors/agent/isolation/supervisor_handle.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/supervisor/small_files.h"
#include "actors/runtime/spawn.h"

namespace heddle {
namespace {

// A variable that marks the processes of this container alone.
std::string run_marker(const std::filesystem::path& run_folder) {
  struct stat status{};
  stat(run_folder.c_str(), &status);
  return fmt::format("HEDDLE_RUN={}:{}:{}", run_folder.filename().string(), status.st_dev,
                     status.st_ino);
}

kj::AutoCloseFd anonymous_file(const std::string& bytes) {
  kj::AutoCloseFd file(memfd_create("heddle-run", MFD_CLOEXEC));
  if (file.get() < 0 || pwrite(file.get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    throw_errno("cannot pass on", "the command");
  }
  return file;
}

// The child inherits the lock on the agent's state folder, and closes it only once it has the run
// files open. So the next agent cannot mistake a supervisor that is starting for one that never
// ran.
pid_t spawn_supervisor(const std::filesystem::path& program, const std::filesystem::path& folder,
                       int spec, bool has_follower) {
  std::vector<RunFile> run_files{kEventsFifo, kOrdersFifo, kStatusFile};
  if (has_follower) run_files.push_back(kFollowerFifo);
  const auto arrange_files = [&](posix_spawn_file_actions_t* files) {
    posix_spawn_file_actions_adddup2(files, spec, kSpecDescriptor);
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      posix_spawn_file_actions_addopen(files, standard, "/dev/null", O_RDWR, 0);
    }
    for (const RunFile& file : run_files) {
      posix_spawn_file_actions_addopen(files, file.descriptor, (folder / file.name).c_str(),
                                       O_RDWR | O_CREAT | O_NONBLOCK, 0600);
    }
    posix_spawn_file_actions_addclosefrom_np(
        files, (has_follower ? kFollowerFifo : kOrdersFifo).descriptor + 1);
    posix_spawn_file_actions_addchdir_np(files, "/");
  };
  const std::array<char*, 1> no_environment{nullptr};
  // The container's name is only for `ps`.
  return spawn_process(program, {program.filename(), folder.filename()}, no_environment.data(),
                       ChildSignals::blocked, arrange_files);
}

template <class Value>
void write_to_fifo(const std::filesystem::path& fifo, const Value& value) {
  // Opened for reading too, so that a supervisor that has just ended causes no SIGPIPE.
  const kj::AutoCloseFd file(open(fifo.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  // The supervisor is gone, or its FIFO is full.
  if (write(file.get(), &value, sizeof value) < 0) return;
}

}  // namespace

void tell_of_follower(const std::filesystem::path& run_folder, const FollowerNote& note) {
  write_to_fifo(run_folder / kFollowerFifo.name, note);
}

bool may_have_left_processes(const RunStatus& last) {
  return last.end == RunStatus::End::unreadable ||
         (last.supervisor != 0 && last.end == RunStatus::End::none);
}

SupervisorHandle SupervisorHandle::spawn(const std::filesystem::path& program,
                                         const std::filesystem::path& run_folder, RunSpec spec) {
  if (mkdir(run_folder.c_str(), S_IRWXU) != 0 ||
      mkfifo((run_folder / kEventsFifo.name).c_str(), 0600) != 0 ||
      mkfifo((run_folder / kOrdersFifo.name).c_str(), 0600) != 0 ||
      (spec.follower != 0 && mkfifo((run_folder / kFollowerFifo.name).c_str(), 0600) != 0)) {
    throw_errno("cannot create", run_folder);
  }
  SupervisorHandle handle(run_folder);
  if (handle.descriptor() < 0) throw_errno("cannot open", run_folder);
  set_variable(spec, run_marker(run_folder));
  handle.child_ =
      spawn_supervisor(program, run_folder, anonymous_file(encode(spec)).get(), spec.follower != 0);
  handle.seen_alive_ = true;
  return handle;
}

SupervisorHandle::SupervisorHandle(std::filesystem::path run_folder)
    : folder_(std::move(run_folder)),
      events_(open((folder_ / kEventsFifo.name).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {}

bool SupervisorHandle::is_alive() {
  char event = 0;
  ssize_t count = 0;
  while ((count = read(events_.get(), &event, 1)) > 0) continue;
  if (count < 0 && errno == EAGAIN) return seen_alive_ = true;
  if (child_ != 0) waitpid(std::exchange(child_, 0), nullptr, 0);
  return false;
}

RunStatus SupervisorHandle::status() {
  DecodedStatus found;
  // A read that meets the supervisor's write may be torn.
  for (int attempt = 0; attempt == 0 || (found.is_damaged && attempt < 3); ++attempt) {
    found = decode_run_status(read_small_file(folder_ / kStatusFile.name));
  }
  has_seen_damage_ |= found.is_damaged;
  return found.status;
}

void SupervisorHandle::order(StopSignal order) const {
  write_to_fifo(folder_ / kOrdersFifo.name, order);
}

bool SupervisorHandle::kill_orphans() {
  const RunStatus last = status();
  if (!may_have_left_processes(last)) return false;
  marks_.variable = run_marker(folder_);
  if (seen_alive_ && last.supervisor != 0) marks_.session = last.supervisor;
  return heddle::kill_orphans(marks_);
}

void SupervisorHandle::note_processes(const std::vector<ProcessInfo>& tree) {
  marks_.seen.clear();
  for (const ProcessInfo& process : tree) marks_.seen.emplace(process.pid, process.start_ticks);
}

size_t stop_containers_in(const std::vector<std::filesystem::path>& runs_folders) {
  std::vector<SupervisorHandle> left;
  for (const auto& runs : runs_folders) {
    for (const std::string& name : names_in(runs)) {
      left.emplace_back(runs / name).order(StopSignal::terminate);
    }
  }
  const auto began = std::chrono::steady_clock::now();
  while (true) {
    std::erase_if(left, [](auto& handle) { return !handle.is_alive() && !handle.kill_orphans(); });
    const auto waited = std::chrono::steady_clock::now() - began;
    if (left.empty() || waited > std::chrono::seconds(15)) return left.size();
    if (waited > std::chrono::seconds(5)) {
      for (const SupervisorHandle& handle : left) handle.order(StopSignal::kill);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace heddle
