#include "actors/agent/isolation/supervisor_handle.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/supervisor/small_files.h"

namespace heddle {
namespace {

template <class Value>
void write_to_fifo(const std::filesystem::path& fifo, const Value& value) {
  // Opened for reading too, so that a supervisor that has just ended causes no SIGPIPE.
  const kj::AutoCloseFd file(open(fifo.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  // The supervisor is gone, or its FIFO is full.
  if (write(file.get(), &value, sizeof value) < 0) return;
}

}  // namespace

std::string run_marker(const std::filesystem::path& run_folder) {
  struct stat status{};
  stat(run_folder.c_str(), &status);
  return fmt::format("{}{}:{}:{}", kRunMarker, run_folder.filename().string(), status.st_dev,
                     status.st_ino);
}

bool may_have_left_processes(const RunStatus& last) {
  return last.end == RunStatus::End::unreadable ||
         (last.supervisor != 0 && last.end == RunStatus::End::none);
}

SupervisorHandle::SupervisorHandle(std::filesystem::path run_folder)
    : folder_(std::move(run_folder)),
      events_(open((folder_ / kEventsFifo.name).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {}

void SupervisorHandle::attach(SupervisorProcess child) {
  child_ = std::move(child);
  seen_alive_ = true;
}

std::optional<SupervisorProcess> SupervisorHandle::take_idle() {
  return std::exchange(idle_, std::nullopt);
}

bool SupervisorHandle::is_alive() {
  char event = 0;
  ssize_t count = 0;
  while ((count = read(events_.get(), &event, 1)) > 0) continue;
  if (count < 0 && errno == EAGAIN) return seen_alive_ = true;
  if (auto child = std::exchange(child_, std::nullopt)) {
    if (IdleNote note; recv(child->channel.get(), &note, sizeof note, MSG_DONTWAIT) > 0) {
      child->earlier_cpu = from_clock_ticks(note.reaped_cpu_ticks);
      idle_ = std::move(child);
    } else {
      waitpid(child->pid, nullptr, 0);
    }
  }
  return false;
}

RunStatus SupervisorHandle::status() {
  DecodedStatus found;
  // A read that meets the supervisor's write may be torn.
  for (int attempt = 0; attempt == 0 || (found.is_damaged && attempt < 3); ++attempt) {
    found = decode_run_status(read_small_file(folder_ / kStatusFile.name));
  }
  has_seen_damage_ |= found.is_damaged;
  const bool is_earlier =
      found.status.run != 0 && found.status.run != run_tag(folder_.filename().native());
  return is_earlier ? RunStatus() : found.status;
}

void SupervisorHandle::order(StopSignal order) const {
  write_to_fifo(folder_ / kOrdersFifo.name, order);
}

void SupervisorHandle::tell_of_follower(const FollowerNote& note) const {
  write_to_fifo(folder_ / kFollowerFifo.name, note);
}

bool SupervisorHandle::kill_orphans(OrphanSearch& search) {
  const RunStatus last = status();
  if (idle_ || !may_have_left_processes(last)) return false;
  marks_.variable = run_marker(folder_);
  if (seen_alive_ && last.supervisor != 0) marks_.session = last.supervisor;
  return search.kill(marks_);
}

Consumption SupervisorHandle::measure(pid_t supervisor) {
  auto [used, processes] = measure_tree(supervisor);
  marks_.seen.clear();
  for (const ProcessInfo& process : processes)
    marks_.seen.emplace(process.pid, process.start_ticks);
  if (child_) used.cpu -= child_->earlier_cpu;
  return used;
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
    OrphanSearch search;
    std::erase_if(left,
                  [&](auto& handle) { return !handle.is_alive() && !handle.kill_orphans(search); });
    const auto waited = std::chrono::steady_clock::now() - began;
    if (left.empty() || waited > std::chrono::seconds(15)) return left.size();
    if (waited > std::chrono::seconds(5)) {
      for (const SupervisorHandle& handle : left) handle.order(StopSignal::kill);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace heddle
