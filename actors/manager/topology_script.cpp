#include "actors/manager/topology_script.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <system_error>

#include "actors/runtime/script_run.h"
#include "policies/config/keys/node_keys.h"

namespace heddle {
namespace {

constexpr size_t kMostRackBytes = 255;

struct TopologyRun {
  std::vector<std::string> racks;
  std::string fault;
  bool timed_out = false;
};

TopologyRun run_topology_script(const TopologyScript& script, std::span<const std::string> hosts,
                                const std::stop_token& stop) {
  // A node chooses its own name, so it must not be able to pass the script an option.
  if (std::ranges::any_of(hosts, [](const std::string& host) { return host.starts_with('-'); })) {
    return {.fault = "was not run, as it would take that name for an option"};
  }
  std::vector<std::string> command{script.program};
  command.insert(command.end(), hosts.begin(), hosts.end());
  const size_t most_bytes = (hosts.size() + 1) * (kMostRackBytes + 2);
  std::string output;
  std::optional<int> status;
  try {
    status = run_script(std::move(command), script.timeout, stop, [&](std::string_view more) {
      output += more.substr(0, most_bytes - output.size());
    });
  } catch (const std::system_error& error) {
    return {.fault = fmt::format("cannot be run ({})", error.code().message())};
  }
  if (!status) {
    return {.fault = fmt::format("was killed after {:g} s ({})", to_seconds(script.timeout),
                                 keys::kRackScriptTimeout),
            .timed_out = true};
  }
  if (WIFSIGNALED(*status)) return {.fault = fmt::format("died of signal {}", WTERMSIG(*status))};
  if (*status != 0) return {.fault = fmt::format("exited with status {}", WEXITSTATUS(*status))};
  std::vector<std::string> racks =
      absl::StrSplit(output, absl::ByAnyChar(" \t\r\n\f"), absl::SkipEmpty());
  if (racks.size() == hosts.size() && output.size() < most_bytes &&
      std::ranges::all_of(racks, [](const auto& rack) { return rack.size() <= kMostRackBytes; })) {
    return {std::move(racks)};
  }
  return {.fault = fmt::format("did not print one rack, of at most {} bytes", kMostRackBytes)};
}

}  // namespace

std::vector<ScriptAnswer> ask_topology_script(const TopologyScript& script,
                                              std::span<const std::string> hosts,
                                              const std::stop_token& stop) {
  const TopologyRun together = run_topology_script(script, hosts, stop);
  std::vector<ScriptAnswer> answers;
  for (const std::string& rack : together.racks) answers.push_back({rack});
  // YARN asks about one node at a time, so a script may be unable to answer for several.
  for (TopologyRun alone; answers.size() < hosts.size();) {
    if (hosts.size() == 1) {
      alone = together;
    } else if (!alone.timed_out) {
      alone = run_topology_script(script, hosts.subspan(answers.size(), 1), stop);
    }
    answers.push_back(alone.racks.empty()
                          ? ScriptAnswer{.failure = fmt::format("{} ({}) {}", script.program,
                                                                keys::kRackScript, alone.fault)}
                          : ScriptAnswer{alone.racks.front()});
  }
  return answers;
}

}  // namespace heddle
