#include "tools/client/suspension_guard.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "actors/runtime/wire_values.h"
#include "tools/client/log_follower.h"

namespace heddle {
namespace {

constexpr std::chrono::milliseconds kBetweenLooksAtParent{500};

// The child keeps no other descriptor, so that it holds none of its parent's pipes open.
constexpr int kPipeFromParent = STDIN_FILENO;
constexpr int kParentsStatFile = STDOUT_FILENO;

bool parent_is_suspended() {
  std::array<char, 128> bytes{};
  const ssize_t count = pread(kParentsStatFile, bytes.data(), bytes.size(), 0);
  const std::string_view line(bytes.data(), std::max<ssize_t>(count, 0));
  const size_t name_end = line.rfind(')');
  return name_end != line.npos && line.substr(name_end).starts_with(") T");
}

// With this, a LogFollower reads nothing, and only tells the tasks to wait.
class FullSink final : public LogSink {
 public:
  void write(const LogSource& /*source*/, std::string_view /*text*/) override {}
  void notice(std::string_view /*sentence*/) override {}
  bool has_room() override { return false; }
};

void hold_tasks_while_suspended(const ClientSettings& settings, ApplicationId application,
                                uint64_t follower) {
  ManagerClient client(settings.manager);
  FullSink sink;
  LogFollower logs(client, application, {.follower = follower}, sink, [](auto /*ended*/) {});
  uint64_t version = 0;
  LogFollower::Clock::time_point status_due;
  const auto ask_for_changes = [&](wire::Request::Builder request) {
    to_wire(application, request.initStatus().initApplication());
    request.getStatus().setSinceVersion(version);
  };
  const auto take_changes = [&](const Message& message) {
    status_due = LogFollower::Clock::now() + kBetweenLooksAtParent;
    const auto reply = message.as<wire::Reply>();
    if (reply.isRefusal()) return;
    version = reply.getApplication().getVersion();
    for (const auto container : reply.getApplication().getContainers()) logs.update(container);
  };
  while (parent_is_suspended()) {
    if (LogFollower::Clock::now() >= status_due) {
      status_due = LogFollower::Clock::time_point::max();
      client.start(ask_for_changes, take_changes);
    }
    logs.poll();
    client.dispatch(kBetweenLooksAtParent);
  }
}

void watch_parent(const ClientSettings& settings, uint64_t follower) {
  ApplicationId application;
  if (read(kPipeFromParent, &application, sizeof application) != sizeof application) return;
  pollfd parent_gone{.fd = kPipeFromParent, .events = POLLIN};
  while (poll(&parent_gone, 1, kBetweenLooksAtParent.count()) <= 0) {
    if (parent_is_suspended()) hold_tasks_while_suspended(settings, application, follower);
  }
}

}  // namespace

SuspensionGuard::SuspensionGuard(const ClientSettings& settings, uint64_t follower) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const kj::AutoCloseFd from_parent(ends[0]);
  to_child_ = kj::AutoCloseFd(ends[1]);
  const kj::AutoCloseFd own_stat_file(open("/proc/self/stat", O_RDONLY | O_CLOEXEC));
  if (own_stat_file.get() < 0) return;
  child_ = fork();
  if (child_ != 0) return;
  setsid();
  dup2(from_parent.get(), kPipeFromParent);
  dup2(own_stat_file.get(), kParentsStatFile);
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  // If this fails, the tasks stop waiting, and `heddle run` reports any output that it has lost.
  const auto failure = kj::runCatchingExceptions([&] { watch_parent(settings, follower); });
  _exit(failure == nullptr ? 0 : 1);
}

SuspensionGuard::~SuspensionGuard() {
  if (child_ < 0) return;
  kill(child_, SIGKILL);
  waitpid(child_, nullptr, 0);
}

void SuspensionGuard::guard(ApplicationId application) const {
  if (child_ < 0) return;
  if (write(to_child_.get(), &application, sizeof application) < 0) return;  // The child is gone.
}

}  // namespace heddle
