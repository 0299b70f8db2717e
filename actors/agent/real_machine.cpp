#include "actors/agent/real_machine.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "actors/agent/container_record.h"
#include "actors/agent/containers/container_lifecycle.h"
#include "actors/agent/containers/programs.h"
#include "actors/agent/containers/record_store.h"
#include "actors/agent/health_monitor.h"
#include "actors/agent/isolation/accounts.h"
#include "actors/agent/isolation/cgroups.h"
#include "actors/agent/isolation/node_folders.h"
#include "actors/agent/logs/log_reader.h"
#include "actors/agent/logs/log_retention.h"
#include "actors/agent/machine_thread.h"
#include "actors/runtime/actor.h"
#include "actors/runtime/address.h"
#include "actors/runtime/job_thread.h"
#include "actors/runtime/wire_values.h"
#include "policies/model/input_error.h"
#include "policies/model/time.h"
#include "policies/node/container_limits.h"

namespace heddle {
namespace {

constexpr size_t kMostIdleApplications = 16'384;  // The next sweep asks about the rest.

MachineSettings with_supervisor_checked(MachineSettings settings) {
  if (access(settings.supervisor.c_str(), X_OK) != 0) {
    throw InputError(fmt::format("cannot run {}; install it beside the heddle program",
                                 settings.supervisor.string()));
  }
  if (access("/proc/thread-self/children", R_OK) != 0) {
    throw InputError(
        "cannot read /proc/thread-self/children, by which containers' processes are found; use a "
        "kernel that was built with CONFIG_PROC_CHILDREN");
  }
  return settings;
}

}  // namespace

// All state belongs to `loop_`. Removing a large folder, reading logs and asking a directory
// service each have another thread, so that none of them delays a kill.
class RealMachine::Parts final : public Platform {
 public:
  explicit Parts(MachineSettings settings)
      : settings_(with_supervisor_checked(std::move(settings))) {}
  ~Parts() noexcept override { disconnect(); }

  void connect(Host& host, std::string_view node) {
    host_ = &host;
    address_ = Address(ActorKind::worker, node);
    lifecycle_.set_agent(Address(ActorKind::agent, node));
    host.log(LogLevel::info, describe_accounts(settings_.accounts));
    host.log(LogLevel::info, cgroups_.description());
    for (const std::string& each : folders_.unreachable_root_warnings())
      host.log(LogLevel::warning, each);
    loop_.start([this] {
      programs_.adopt(store_.machine_restarted());
      health_.start();
      lifecycle_.flush();
      sweep_logs();
      if (settings_.log_monitor.enabled) monitor_logs();
    });
  }

  void disconnect() {
    loop_.stop();
    file_jobs_.stop();
    log_reads_.stop();
    lookups_.stop();
    health_.stop();
  }

  void request(Message message) {
    loop_.post([this, message = std::move(message)] {
      if (message.type() == kType<wire::GetMachineState>) {
        if (!health_.is_known()) return;  // The agent retries, and joins only once answered.
        health_.tell_agent();
      }
      lifecycle_.handle(message);
    });
  }

  const MachineMetrics& metrics() const { return metrics_; }

  void start(ContainerId id, const Message& launch, const Message& shipped_files) {
    loop_.post([=, this] { lifecycle_.start(id, launch, shipped_files); });
  }

 private:
  Time now() const override { return host_->now(); }

  bool post(const Address& to, Message message) override {
    return host_->post(address_, to, std::move(message));
  }

  std::optional<std::string> save(const NodeRecords& records,
                                  const UnsavedChanges& changes) override {
    std::optional<std::string> failure = store_.save(records, changes);
    health_.note_save(failure);
    if (failure) return failure;
    for (const ContainerId id : changes.containers) {
      const auto found = records.containers.find(id);
      if (found != records.containers.end() && found->second.finished()) {
        programs_.release(found->second);
      }
    }
    return std::nullopt;
  }

  void start_program(const ContainerRecord& record, Message launch,
                     Message shipped_files) override {
    programs_.start(record, std::move(launch), std::move(shipped_files));
  }
  void stop_program(const ContainerRecord& record) override { programs_.stop(record); }
  void promote_program(const ContainerRecord& record) override { programs_.promote(record); }
  std::vector<ApplicationId> applications() const override {
    return programs_.hadoop().applications();
  }
  void end_application(ApplicationId application) override {
    programs_.hadoop().end_application(application);
    file_jobs_.post([this, application] { begin_log_retention(folders_, application); });
  }
  void measure() override { post(lifecycle_.agent(), programs_.measure()); }

  void read_logs(Message request) override {
    programs_.tell_of_follower(request.as<wire::ReadLogs>());
    log_reads_.post([this, request = std::move(request)] {
      post(lifecycle_.agent(), answer_read_logs(request.as<wire::ReadLogs>(), folders_));
    });
  }

  HealthMonitor::Listeners health_listeners() {
    return {[this](Message health) { post(lifecycle_.agent(), std::move(health)); },
            [this](LogLevel level, const std::string& text) { host_->log(level, text); },
            [this](const std::filesystem::path& root) { programs_.hadoop().abandon(root); }};
  }

  void flush() {
    lifecycle_.flush();
    if (repeat_is_scheduled_ || !lifecycle_.has_repeats()) return;
    repeat_is_scheduled_ = true;
    loop_.after(ContainerLifecycle::kRepeatInterval, [this] {
      repeat_is_scheduled_ = false;
      lifecycle_.repeat();
    });
  }

  void sweep_logs() {
    file_jobs_.post([this, limit = wall_clock_now() - settings_.log_retention,
                     running = programs_.applications()] {
      report_idle(sweep_expired_logs(folders_, limit, running));
    });
    loop_.after(std::clamp<Duration>(settings_.log_retention / 10, std::chrono::milliseconds(500),
                                     std::chrono::minutes(10)),
                [this] { sweep_logs(); });
  }

  // Asks the manager whether these applications have ended, so that their logs can expire. It
  // announces an end only once, and only to some nodes.
  void report_idle(const std::set<ApplicationId>& idle) {
    if (idle.empty()) return;
    post(lifecycle_.agent(), Message::make<wire::IdleApplications>([&](auto out) {
           auto next = idle.begin();
           for (auto id : out.initApplications(std::min(idle.size(), kMostIdleApplications))) {
             to_wire(*next++, id);
           }
         }));
  }

  // The next round waits for this one, as a large folder takes long to measure.
  void monitor_logs() {
    std::vector<ContainerRecord> running;
    for (const auto& [id, record] : lifecycle_.records().containers) {
      if (record.running() && !record.stop_request) running.push_back(record);
    }
    file_jobs_.post([this, running = std::move(running)] {
      for (const ContainerRecord& record : running) {
        const uint64_t bytes = open_log_folder(folders_.find_logs(record)).size();
        const auto stop_request = check_log_limits(bytes, settings_.log_monitor);
        if (!stop_request) continue;
        host_->log(LogLevel::warning,
                   fmt::format("{}: {}", record.name(), stop_request->diagnostics));
        request(Message::make<wire::EndContainer>([&](wire::EndContainer::Builder end) {
          end.setContainer(record.id.value);
          to_wire(*stop_request, end.initStopRequest());
        }));
      }
      loop_.post(
          [this] { loop_.after(settings_.log_monitor.interval, [this] { monitor_logs(); }); });
    });
  }

  const MachineSettings settings_;
  const NodeFolders folders_{settings_};
  RecordStore store_{folders_.state(), settings_.node};
  ContainerLifecycle lifecycle_{*this, store_.load()};
  const Cgroups cgroups_{settings_.cgroups};
  MachineThread loop_{[this] { flush(); }};
  JobThread file_jobs_;
  JobThread log_reads_;
  JobThread lookups_;
  MachineMetrics metrics_;
  HealthMonitor health_{settings_.health, folders_, metrics_, loop_, health_listeners()};
  Programs programs_{settings_,
                     folders_,
                     cgroups_,
                     lifecycle_,
                     health_,
                     metrics_,
                     {loop_, file_jobs_, lookups_},
                     [this](const std::string& text) { host_->log(LogLevel::warning, text); }};
  Host* host_ = nullptr;
  Address address_;
  bool repeat_is_scheduled_ = false;
};

RealMachine::RealMachine(MachineSettings settings)
    : parts_(std::make_unique<Parts>(std::move(settings))) {}

RealMachine::~RealMachine() = default;

void RealMachine::connect(Host& host, std::string_view node) { parts_->connect(host, node); }

const MachineMetrics& RealMachine::metrics() const { return parts_->metrics(); }

void RealMachine::disconnect() { parts_->disconnect(); }

void RealMachine::request(Message message) { parts_->request(std::move(message)); }

void RealMachine::start(ContainerId id, Message launch, Message shipped_files) {
  parts_->start(id, launch, shipped_files);
}

}  // namespace heddle
