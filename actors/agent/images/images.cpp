#include "actors/agent/images/images.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "actors/agent/isolation/accounts.h"
#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/supervisor/processes.h"
#include "actors/runtime/script_run.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr Duration kEngineAnswersWithin = std::chrono::seconds(30);
constexpr Duration kRemovalPause = std::chrono::seconds(5);
// The container then counts as ended, or an engine that is down would hold every one that it failed
// to start.
constexpr int kAwaitedRemovals = 3;
constexpr int64_t kSharesOfVcore = 1024;
constexpr int64_t kLeastShares = 2;

using Arguments = std::vector<std::string>;

std::string shares_option(const ContainerRecord& record) {
  const int64_t shares = record.opportunistic() ? 0 : record.size()[kVcores] * kSharesOfVcore;
  return fmt::format("--cpu-shares={}",
                     std::clamp<int64_t>(shares, kLeastShares, 256 * kSharesOfVcore));
}

void add_account(const Account& account, const ImageSettings& settings, Arguments& command) {
  const UserIds ids = account.ids.value_or(UserIds{geteuid(), getegid()});
  command.push_back(fmt::format("--user={}:{}", ids.user, ids.group));
  for (const gid_t group : ids.groups) command.push_back(fmt::format("--group-add={}", group));
  if (settings.is_podman() && geteuid() != 0) command.emplace_back("--userns=keep-id");
}

void add_limits(const ContainerRecord& record, const Sandbox& sandbox,
                const MachineSettings& settings, Arguments& command) {
  if (settings.images.is_podman()) {
    command.emplace_back("--cgroups=disabled");
    for (const std::string& gpu : sandbox.gpus) command.push_back("--device=nvidia.com/gpu=" + gpu);
    return;
  }
  // NVIDIA's runtime would give an image all the GPUs that it names here.
  if (sandbox.gpus.empty()) command.emplace_back("--env=NVIDIA_VISIBLE_DEVICES=void");
  command.push_back(shares_option(record));
  if (record.opportunistic()) command.emplace_back("--oom-score-adj=1000");
  if (settings.cgroups.limits_memory) {
    for (const char* option : {"memory", "memory-swap"})
      command.push_back(fmt::format("--{}={}m", option, record.size()[kMemory]));
  }
  if (settings.cgroups.limits_cpu)
    command.push_back(fmt::format("--cpus={}", record.size()[kVcores]));
  if (!sandbox.gpus.empty())
    command.push_back(fmt::format("--gpus=\"device={}\"", fmt::join(sandbox.gpus, ",")));
}

void add_mounts(const ImageRequest& request, Arguments& command) {
  std::map<std::string, const Mount*> by_target;  // An engine refuses a target that comes twice.
  for (const Mount& mount : request.mounts) by_target[mount.target] = &mount;
  for (const auto& [target, mount] : by_target)
    command.push_back(fmt::format("--volume={}:{}:{}", mount->source, target, mount->mode));
  for (const std::string& folder :
       std::set(request.memory_mounts.begin(), request.memory_mounts.end()))
    command.push_back("--tmpfs=" + folder);
}

}  // namespace

Images::Images(const MachineSettings& settings, const NodeFolders& folders, MachineThread& loop)
    : settings_(settings), marks_(folders.state() / "images"), loop_(loop) {}

void Images::stop() {
  if (thread_) thread_->stop();
}

void Images::adopt(const std::set<std::string>& live) {
  for (const std::string& name : names_in(marks_)) {
    if (live.contains(name)) {
      held_[name] = {};
    } else if (!try_to_remove(name, {})) {
      remove_until_gone(name, kAwaitedRemovals, {});
    }
  }
}

void Images::enclose(const ContainerRecord& record, const Sandbox& sandbox,
                     const ImageRequest& request, RunSpec& spec) {
  const ImageSettings& images = settings_.images;
  for (const std::string& variable : spec.environment) {
    if (!has_any_of(variable, "\r\n")) continue;
    throw std::runtime_error(
        fmt::format("its variable {} has several lines, which an image cannot be given; unset it",
                    in_quotes(variable.substr(0, variable.find('=')))));
  }
  Arguments command{images.engine,
                    "run",
                    "--rm",
                    "--name=" + record.name(),
                    "--log-driver=none",
                    "--cap-drop=ALL",
                    "--security-opt=no-new-privileges",
                    "--network=" + request.network,
                    "--workdir=" + spec.folder,
                    "--env-file=/dev/stdin"};
  if (images.always_pulls) command.emplace_back("--pull=always");
  if (!request.host_name.empty()) command.push_back("--hostname=" + request.host_name);
  add_account(sandbox.account, images, command);
  add_limits(record, sandbox, settings_, command);
  add_mounts(request, command);
  command.push_back(request.image);
  command.insert(command.end(), spec.arguments.begin(), spec.arguments.end());

  make_folder_for(Account(), marks_);
  const kj::AutoCloseFd mark(
      open((marks_ / record.name()).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (mark.get() < 0) throw_errno("cannot create", marks_ / record.name());
  held_[record.name()] = {};
  // The engine has the agent's rights, so nothing of the user's may be in its own environment.
  spec.input = std::exchange(spec.environment, images.engine_environment);
  spec.arguments = std::move(command);
  spec.folder = "/";
  spec.account.reset();
}

std::optional<pid_t> Images::parent_outside(const ContainerRecord& record) {
  if (!holds(record) || settings_.images.is_podman()) return std::nullopt;
  Held& held = held_.at(record.name());
  if (const auto first = held.first_process ? read_process(*held.first_process) : std::nullopt)
    return first->parent;
  if (std::exchange(held.is_asking, true)) return std::nullopt;
  thread().post([this, name = record.name()] {
    const auto pid = parse_integer(
        run_engine({"inspect", "--format={{.State.Pid}}", name}, thread_->stop_token())
            .value_or(""));
    loop_.post([this, name, pid] {
      const auto found = held_.find(name);
      if (found == held_.end()) return;
      found->second.is_asking = false;
      if (pid > 0) found->second.first_process = static_cast<pid_t>(*pid);
    });
  });
  return std::nullopt;
}

void Images::promote(const ContainerRecord& record) {
  if (!holds(record) || settings_.images.is_podman()) return;
  thread().post([this, command = Arguments{"update", shares_option(record), record.name()}] {
    run_engine(command, thread_->stop_token());
  });
}

void Images::remove(const ContainerRecord& record, std::function<void()> then) {
  if (std::exchange(held_.at(record.name()).is_leaving, true)) return;
  remove_until_gone(record.name(), 0, std::move(then));
}

void Images::remove_until_gone(const std::string& name, int tries, std::function<void()> then) {
  thread().post([this, name, tries, then = std::move(then)] {
    loop_.post([this, name, tries, then, is_gone = try_to_remove(name, thread_->stop_token())] {
      if (!is_gone)
        loop_.after(kRemovalPause, [=, this] { remove_until_gone(name, tries + 1, then); });
      if ((is_gone || tries + 1 >= kAwaitedRemovals) && held_.erase(name) > 0) then();
    });
  });
}

bool Images::try_to_remove(const std::string& name, const std::stop_token& stop) const {
  const bool is_gone = access(settings_.images.engine.c_str(), X_OK) != 0 ||
                       run_engine({"rm", "--force", "--volumes", name}, stop) ||
                       run_engine({"ps", "--all", "--quiet", "--filter=name=" + name}, stop) == "";
  if (is_gone) unlink((marks_ / name).c_str());
  return is_gone;
}

std::optional<std::string> Images::run_engine(std::vector<std::string> arguments,
                                              const std::stop_token& stop) const {
  arguments.insert(arguments.begin(), settings_.images.engine);
  std::string output;
  try {
    const auto status = run_script(std::move(arguments), kEngineAnswersWithin, stop,
                                   [&](std::string_view piece) { output += piece; });
    return status == 0 ? std::optional(output) : std::nullopt;
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

JobThread& Images::thread() { return thread_ ? *thread_ : thread_.emplace(); }

}  // namespace heddle
