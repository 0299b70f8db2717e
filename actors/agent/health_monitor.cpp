#include "actors/agent/health_monitor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "actors/agent/disk_check.h"
#include "actors/runtime/script_run.h"
#include "actors/runtime/wire_values.h"
#include "messages/link/agent.capnp.h"
#include "policies/node/health_script.h"

namespace heddle {
namespace {

constexpr Duration kEarlyDiskCheckDelay = std::chrono::milliseconds(250);
constexpr Duration kHealthRepeatInterval = std::chrono::seconds(5);

void count_folders(const FolderGroup& all, size_t good, MachineMetrics::Folders& metrics) {
  metrics.good = static_cast<int64_t>(good);
  metrics.bad = static_cast<int64_t>(all.folders.size() - good);
}

std::string run_health_script(const HealthScript& script, const std::stop_token& stop) {
  HealthScriptRun run;
  try {
    run.wait_status = run_script(script.command, script.timeout, stop,
                                 [&](std::string_view output) { run.output.add(output); });
  } catch (const std::system_error& error) {
    run.start_failure = error.code().message();
  }
  return health_script_report(script.command[0], script.timeout, std::move(run));
}

}  // namespace

HealthMonitor::HealthMonitor(const HealthSettings& settings, const NodeFolders& folders,
                             MachineMetrics& metrics, MachineThread& loop, Listeners listeners)
    : settings_(settings),
      folders_(folders),
      metrics_(metrics),
      loop_(loop),
      listeners_(std::move(listeners)),
      checks_{.disks = unchecked_disks(folders)} {
  checks_.script_reports.resize(settings.scripts.size());
}

void HealthMonitor::start() {
  take_disks(settings_.disks.enabled ? check_disks(folders_, settings_.disks, checks_.disks)
                                     : checks_.disks);
  if (settings_.disks.enabled) check_disks_periodically();
  for (size_t script = 0; script < settings_.scripts.size(); ++script) {
    const std::string& path = settings_.scripts[script].command[0];
    if (access(path.c_str(), X_OK) == 0) {
      run_script_periodically(script, script_threads_.emplace_back());
    } else {
      checks_.script_reports[script].emplace();
      listeners_.log(
          LogLevel::warning,
          fmt::format("The health script {} is ignored: it is missing or not executable.", path));
    }
  }
  tell_agent_periodically();
}

void HealthMonitor::stop() {
  for (JobThread& thread : script_threads_) thread.stop();
  disk_thread_.stop();
}

bool HealthMonitor::is_known() const {
  return !settings_.scripts_run_first ||
         std::ranges::all_of(checks_.script_reports,
                             [](const auto& each) { return each.has_value(); });
}

void HealthMonitor::tell_agent() const {
  listeners_.tell_agent(Message::make<wire::AgentHealth>([&](wire::AgentHealth::Builder health) {
    health.setReport(report_);
    health.setReportedAt(to_micros(reported_at_));
  }));
}

void HealthMonitor::check_disks_soon() {
  if (!settings_.disks.enabled || std::exchange(has_early_check_, true)) return;
  loop_.after(kEarlyDiskCheckDelay, [this] {
    has_early_check_ = false;
    begin_disk_check();
  });
}

void HealthMonitor::note_save(const std::optional<std::string>& failure) {
  if (std::exchange(checks_.save_failure, failure) != failure) update_report();
}

void HealthMonitor::check_disks_periodically() {
  loop_.after(settings_.disks.interval, [this] {
    begin_disk_check();
    check_disks_periodically();
  });
}

void HealthMonitor::begin_disk_check() {
  if (std::exchange(is_checking_, true)) return;
  disk_thread_.post([this, last = checks_.disks] {
    loop_.post([this, found = check_disks(folders_, settings_.disks, last)] { take_disks(found); });
  });
  loop_.after(kDiskCheckTimeout, [this, check = ++checks_begun_] {
    if (!is_checking_ || check != checks_begun_) return;
    checks_.disk_check_timed_out = true;
    update_report();
  });
}

void HealthMonitor::take_disks(DiskStatus disks) {
  const auto log_changes = [&](const FolderGroup& before, const FolderGroup& after) {
    for (size_t i = 0; i < after.folders.size(); ++i) {
      const FolderStatus& now = after.folders[i];
      if (now.state == before.folders[i].state) continue;
      const bool good = now.state == FolderStatus::State::good;
      listeners_.log(good ? LogLevel::info : LogLevel::warning,
                     fmt::format("The folder {} {}.", now.folder.string(),
                                 good ? "is in use again" : now.cause + ", and is left out"));
    }
  };
  log_changes(checks_.disks.work, disks.work);
  log_changes(checks_.disks.logs, disks.logs);
  for (const FolderStatus& each : disks.work.folders) {
    if (each.state == FolderStatus::State::failed) listeners_.disk_failed(each.folder);
  }
  usable_ = {disks.work.good(), disks.logs.good()};
  count_folders(disks.work, usable_.work.size(), metrics_.local_folders);
  count_folders(disks.logs, usable_.logs.size(), metrics_.log_folders);
  checks_.disks = std::move(disks);
  is_checking_ = checks_.disk_check_timed_out = false;
  update_report();
}

void HealthMonitor::run_script_periodically(size_t script, JobThread& thread) {
  thread.post([this, script, &thread] {
    const std::string report = run_health_script(settings_.scripts[script], thread.stop_token());
    loop_.post([this, script, &thread, report] {
      checks_.script_reports[script] = report;
      update_report();
      loop_.after(settings_.scripts[script].interval,
                  [this, script, &thread] { run_script_periodically(script, thread); });
    });
  });
}

// The agent does not acknowledge a health report, so it is repeated in case it was lost.
void HealthMonitor::tell_agent_periodically() {
  loop_.after(kHealthRepeatInterval, [this] {
    tell_agent();
    tell_agent_periodically();
  });
}

void HealthMonitor::update_report() {
  std::string text = as_utf8_text(health_report(checks_, settings_.disks));
  if (text == report_ && reported_at_ != Time{}) return;
  if (text != report_) {
    listeners_.log(text.empty() ? LogLevel::info : LogLevel::warning,
                   text.empty() ? "The node is healthy again."
                                : "The node is unhealthy, and takes no work. " + text);
  }
  report_ = std::move(text);
  // Strictly increasing, so that the agent can ignore a report that arrives out of order.
  reported_at_ = std::max(wall_clock_now(), reported_at_ + Duration(1));
  tell_agent();
}

}  // namespace heddle
