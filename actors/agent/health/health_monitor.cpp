#include "actors/agent/health/health_monitor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>

#include "actors/agent/health/health_script.h"
#include "actors/runtime/wire_values.h"
#include "messages/link/agent.capnp.h"
#include "policies/model/java_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr Duration kDiskCheckTimeout = std::chrono::seconds(60);
constexpr Duration kSuspicionDelay = std::chrono::milliseconds(250);
constexpr Duration kHealthRepeatInterval = std::chrono::seconds(5);
constexpr size_t kMostHealthReportCharacters = 4096;

void count_folders(const std::vector<FolderFinding>& all, size_t good,
                   MachineMetrics::Folders& metrics) {
  metrics.good = static_cast<int64_t>(good);
  metrics.bad = static_cast<int64_t>(all.size() - good);
}

}  // namespace

HealthMonitor::HealthMonitor(const HealthSettings& settings, const NodeFolders& folders,
                             MachineMetrics& metrics, MachineThread& loop, Listeners listeners)
    : settings_(settings),
      folders_(folders),
      metrics_(metrics),
      loop_(loop),
      listeners_(std::move(listeners)),
      script_findings_(settings.scripts.size()) {}

void HealthMonitor::start() {
  take_disks(settings_.disks.enabled ? check_disks(folders_, settings_.disks, disks_) : disks_);
  if (settings_.disks.enabled) {
    disk_checks_.start();
    keep_checking_disks();
  }
  for (size_t script = 0; script < settings_.scripts.size(); ++script) {
    const std::string& path = settings_.scripts[script].command[0];
    if (access(path.c_str(), X_OK) == 0) {
      script_runners_.emplace_back(
          [this, script](const std::stop_token& stop) { keep_running(script, stop); });
    } else {
      script_findings_[script].emplace();
      listeners_.log(
          LogLevel::warning,
          fmt::format("The health script {} is ignored: it is missing or not executable.", path));
    }
  }
  keep_telling();
}

void HealthMonitor::stop() {
  script_runners_.clear();
  disk_checks_.stop();
}

bool HealthMonitor::is_known() const {
  return !settings_.scripts_run_first ||
         std::ranges::all_of(script_findings_, [](const auto& each) { return each.has_value(); });
}

void HealthMonitor::tell_agent() const {
  listeners_.tell_agent(Message::make<wire::AgentHealth>([&](wire::AgentHealth::Builder health) {
    health.setReport(report_);
    health.setReportedAt(to_micros(reported_at_));
  }));
}

void HealthMonitor::suspect_disks() {
  if (!settings_.disks.enabled || std::exchange(has_suspicion_, true)) return;
  loop_.after(kSuspicionDelay, [this] {
    has_suspicion_ = false;
    begin_disk_check();
  });
}

void HealthMonitor::note_save(const std::optional<std::string>& failure) {
  if (failure == save_failure_) return;
  save_failure_ = failure;
  conclude();
}

void HealthMonitor::keep_checking_disks() {
  loop_.after(settings_.disks.interval, [this] {
    begin_disk_check();
    keep_checking_disks();
  });
}

void HealthMonitor::begin_disk_check() {
  if (std::exchange(is_checking_, true)) return;
  disk_checks_.post([this, last = disks_] {
    loop_.post([this, found = check_disks(folders_, settings_.disks, last)] { take_disks(found); });
  });
  loop_.after(kDiskCheckTimeout, [this, check = ++checks_begun_] {
    if (!is_checking_ || check != checks_begun_) return;
    check_is_stuck_ = true;
    conclude();
  });
}

void HealthMonitor::take_disks(DiskFindings findings) {
  const auto log_changes = [&](const auto& before, const std::vector<FolderFinding>& now) {
    for (size_t i = 0; i < now.size(); ++i) {
      if (now[i].state == before[i].state) continue;
      const bool good = now[i].state == FolderFinding::State::good;
      listeners_.log(good ? LogLevel::info : LogLevel::warning,
                     fmt::format("The folder {} {}.", now[i].folder.string(),
                                 good ? "is in use again" : now[i].cause + ", and is left out"));
    }
  };
  log_changes(disks_.work, findings.work);
  log_changes(disks_.logs, findings.logs);
  for (const FolderFinding& each : findings.work) {
    if (each.state == FolderFinding::State::failed) listeners_.disk_failed(each.folder);
  }
  disks_ = std::move(findings);
  usable_ = disks_.usable();
  count_folders(disks_.work, usable_.work.size(), metrics_.local_folders);
  count_folders(disks_.logs, usable_.logs.size(), metrics_.log_folders);
  is_checking_ = check_is_stuck_ = false;
  conclude();
}

// On the script's own thread.
void HealthMonitor::keep_running(size_t script, const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any pause;
  for (std::unique_lock lock(mutex); !stop.stop_requested();) {
    loop_.post([this, script, finding = run_health_script(settings_.scripts[script], stop)] {
      script_findings_[script] = finding;
      conclude();
    });
    pause.wait_for(lock, stop, settings_.scripts[script].interval, [] { return false; });
  }
}

// The agent does not acknowledge a health report, so it is repeated in case it was lost.
void HealthMonitor::keep_telling() {
  loop_.after(kHealthRepeatInterval, [this] {
    tell_agent();
    keep_telling();
  });
}

void HealthMonitor::conclude() {
  std::string text = disks_.report(settings_.disks);
  if (check_is_stuck_) {
    text += fmt::format("A disk has not answered for {:g} s. ", to_seconds(kDiskCheckTimeout));
  }
  if (save_failure_) text += fmt::format("The agent {}. ", *save_failure_);
  for (const auto& finding : script_findings_) text += finding.value_or("");
  text = as_utf8_text(std::string(first_characters(trimmed(text), kMostHealthReportCharacters)));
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
