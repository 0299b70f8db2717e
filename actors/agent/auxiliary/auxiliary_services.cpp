#include "actors/agent/auxiliary/auxiliary_services.h"

#include <fmt/format.h>

#include <algorithm>

#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr Duration kServicesCheckInterval = std::chrono::seconds(1);
constexpr Duration kLongestServicesPause = std::chrono::minutes(2);
// A node must not keep its running containers from the manager for long.
constexpr Duration kServicesKnownWithin = std::chrono::seconds(30);

BridgeRow container_event(const char* kind, const ContainerRecord& record,
                          const std::string& user) {
  return {kind,
          record.name(),
          user,
          std::to_string(record.size()[kMemory]),
          std::to_string(record.size()[kVcores]),
          record.master() ? "1" : "0"};
}

}  // namespace

AuxiliaryServices::AuxiliaryServices(const MachineSettings& settings, const NodeFolders& folders,
                                     const HealthMonitor& health, MachineOffer& offer,
                                     MachineMetrics& metrics, MachineThread& loop)
    : settings_(settings),
      folders_(folders),
      health_(health),
      offer_(offer),
      metrics_(metrics),
      loop_(loop) {}

void AuxiliaryServices::start() {
  is_known_ = settings_.auxiliary.names.empty();
  if (is_known_) return;
  hosting_.emplace(settings_, folders_);
  loop_.after(kServicesKnownWithin, [this] { is_known_ = true; });
  check_periodically();
}

void AuxiliaryServices::stop() {
  if (hosting_) hosting_->thread.stop();
}

void AuxiliaryServices::check_periodically() {
  hosting_->thread.post([this, roots = health_.usable().work] {
    keep_running(roots);
    tell_of_ended();
    loop_.post([this] { loop_.after(kServicesCheckInterval, [this] { check_periodically(); }); });
  });
}

void AuxiliaryServices::keep_running(const Roots& roots) {
  Hosting& hosting = *hosting_;
  const bool is_running = hosting.jvm.is_running();
  if ((is_running && hosting.all_run) || Clock::now() < hosting.next_try) return;
  MachineOffer::Services running;
  std::string failures;
  try {
    if (!is_running) hosting.jvm.start(roots);
    BridgeRow request = settings_.auxiliary.names;
    request.insert(request.begin(), "start-services");
    hosting.jvm.call(request, [&](const BridgeRow& row) {
      if (row.size() != 3) return;
      if (row[0] == "service") running[row[1]] = row[2];
      if (row[0] == "failed")
        failures += fmt::format("The auxiliary service {} cannot start: {}. ", row[1], row[2]);
    });
    // One that has failed halfway may hold its port or its files.
    if (running.empty()) hosting.jvm.end();
  } catch (const std::runtime_error& error) {
    running.clear();
    failures = fmt::format("The auxiliary services cannot start: {}. ", error.what());
  }
  if (hosting.thread.stop_token().stop_requested()) return;
  hosting.all_run = failures.empty();
  hosting.pause = hosting.all_run ? Duration::zero()
                                  : std::clamp(hosting.pause * 2, kServicesCheckInterval,
                                               kLongestServicesPause);
  hosting.next_try = Clock::now() + hosting.pause;
  if (!failures.empty())
    failures += fmt::format("Their log is in {}.", hosting.jvm.logs().string());
  loop_.post([=, this] { publish(running, failures); });
}

void AuxiliaryServices::publish(MachineOffer::Services running, const std::string& failures) {
  metrics_.services_running = std::ssize(running);
  metrics_.services_failed = std::ssize(settings_.auxiliary.names) - std::ssize(running);
  offer_.set_services(std::move(running));
  offer_.set_notice("services", failures);
  is_known_ = true;
}

void AuxiliaryServices::start_container(const ContainerRecord& record, const std::string& user,
                                        const Variables& data, Then then) {
  if (!data.empty()) {
    BridgeRow request{"start-application", to_string(record.application), user};
    for (const auto& [name, bytes] : data) request.insert(request.end(), {name, bytes});
    hosting_->thread.post([this, request, then, roots = health_.usable().work] {
      std::optional<std::string> failure;
      // A JVM that has just died may still seem to run, so the second try finds a new one.
      for (int attempt = 0; attempt == 0 || (failure && attempt < 2); ++attempt) {
        try {
          keep_running(roots);
          hosting_->jvm.call(request);
          failure.reset();
        } catch (const std::runtime_error& error) {
          failure =
              fmt::format("The node's auxiliary services cannot take its data: {}.", error.what());
        }
      }
      loop_.post([then, failure] { then(failure); });
    });
  }
  if (hosting_)
    hosting_->thread.post(
        [this, event = container_event("start-container", record, user)] { tell(event); });
  if (data.empty()) then(std::nullopt);
}

void AuxiliaryServices::stop_container(const ContainerRecord& record, const std::string& user) {
  if (!hosting_) return;
  hosting_->thread.post(
      [this, event = container_event("stop-container", record, user)] { tell(event); });
}

void AuxiliaryServices::stop_application(ApplicationId application) {
  if (!hosting_) return;
  hosting_->thread.post([this, application] {
    hosting_->ended.insert(application);
    tell_of_ended();
  });
}

void AuxiliaryServices::tell_of_ended() {
  std::erase_if(hosting_->ended,
                [this](ApplicationId id) { return tell({"stop-application", to_string(id)}); });
}

bool AuxiliaryServices::tell(const BridgeRow& event) {
  if (!hosting_->jvm.is_running()) return false;
  try {
    hosting_->jvm.call(event);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace heddle
