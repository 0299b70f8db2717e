#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "actors/agent/auxiliary/service_jvm.h"
#include "actors/agent/container_record.h"
#include "actors/agent/health_monitor.h"
#include "actors/agent/machine_metrics.h"
#include "actors/agent/machine_offer.h"
#include "actors/agent/machine_thread.h"
#include "actors/runtime/job_thread.h"

namespace heddle {

// Keeps the site's auxiliary services running, and tells them of applications and containers. Use
// it only on the thread of `loop`.
class AuxiliaryServices {
 public:
  using Then = std::function<void(const std::optional<std::string>& failure)>;

  AuxiliaryServices(const MachineSettings& settings, const NodeFolders& folders,
                    const HealthMonitor& health, MachineOffer& offer, MachineMetrics& metrics,
                    MachineThread& loop);

  void start();
  // Call it from outside the loop, once that has stopped. The services run on.
  void stop();
  // False while the services start for the first time, unless that takes long.
  bool is_known() const { return is_known_; }

  // Calls `then` once the services that `data` names have it, or at once if it names none.
  void start_container(const ContainerRecord& record, const std::string& user,
                       const Variables& data, Then then);
  void stop_container(const ContainerRecord& record, const std::string& user);
  void stop_application(ApplicationId application);

 private:
  using Clock = std::chrono::steady_clock;
  using Roots = std::vector<std::filesystem::path>;

  // The JVM, with what is known of it. Only the thread uses it.
  struct Hosting {
    Hosting(const MachineSettings& settings, const NodeFolders& folders)
        : jvm(settings, folders, thread.stop_token()) {}
    ~Hosting() { thread.stop(); }

    JobThread thread;
    ServiceJvm jvm;
    bool all_run = false;
    Clock::time_point next_try;
    Duration pause{};
    std::set<ApplicationId> ended;  // The services have yet to hear of these.
  };

  void check_periodically();
  void publish(MachineOffer::Services running, const std::string& failures);
  // These are for the thread.
  void keep_running(const Roots& roots);
  void tell_of_ended();
  // False if the event was lost.
  bool tell(const BridgeRow& event);

  const MachineSettings& settings_;
  const NodeFolders& folders_;
  const HealthMonitor& health_;
  MachineOffer& offer_;
  MachineMetrics& metrics_;
  MachineThread& loop_;
  bool is_known_ = false;
  std::optional<Hosting> hosting_;  // None on a node without services.
};

}  // namespace heddle
