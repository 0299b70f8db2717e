#pragma once

#include <functional>
#include <memory>

#include "actors/agent/container_record.h"
#include "actors/agent/containers/container_lifecycle.h"
#include "actors/agent/machine.h"
#include "actors/runtime/address.h"
#include "actors/runtime/host.h"
#include "actors/runtime/simulated/simulation.h"
#include "messages/message.h"
#include "policies/model/ids.h"
#include "policies/model/time.h"
#include "policies/node/container_end.h"

namespace heddle {

// What a task's program does. Its use is the same from start to end.
struct SimulatedProgram {
  Duration duration{};
  int32_t exit_status = 0;
  int64_t memory_mb = 0;
  int64_t milli_vcores = 0;
};

// A machine in virtual time. Its records and programs outlive the agent's processes: destroy the
// host, and call start_agent() with another. A Hadoop container uses all that it asked for, and
// lasts until it is stopped.
class SimulatedMachine final : public Machine, private Platform {
 public:
  using Programs = std::function<SimulatedProgram(ApplicationId application, uint32_t task_index)>;
  // Sees a record as its program starts (running) and as it ends (finished).
  using Observer = std::function<void(const ContainerRecord& record)>;

  SimulatedMachine(Simulation& simulation, Programs programs, Observer observer = {});

  void connect(Host& host, std::string_view node) override;
  void request(Message message) override;
  void start(ContainerId id, Message launch, Message shipped_files) override;
  bool usage_drifts() const override { return false; }

  // Ends every program, as a power cut would. The records stay.
  void reboot();
  // Takes effect at the agent's next sample.
  void set_memory_pressure(bool under_pressure, int64_t shortfall_mb = 0);
  // Every save fails with this cause, until it is set to nullopt.
  void set_save_failure(std::optional<std::string> cause) { save_failure_ = std::move(cause); }

  std::vector<ApplicationId> applications() const override {
    return {applications_.begin(), applications_.end()};
  }
  size_t running_programs() const { return running_.size(); }
  const NodeRecords& records() const { return lifecycle_.records(); }

 private:
  Time now() const override { return simulation_.now(); }
  bool post(const Address& to, Message message) override;
  std::optional<std::string> save(const NodeRecords&, const UnsavedChanges&) override {
    return save_failure_;
  }
  void start_program(const ContainerRecord& record, Message launch, Message shipped_files) override;
  void stop_program(const ContainerRecord& record) override;
  void promote_program(const ContainerRecord&) override {}
  void end_application(ApplicationId application) override { applications_.erase(application); }
  void measure() override;
  void read_logs(Message request) override;

  void after(Duration delay, std::function<void()> event);
  void end_after(Duration delay, const ContainerRecord& record, ProgramEnd end);
  void end_program(ContainerId id, ProgramEnd end);
  void flush();

  Simulation& simulation_;
  const Programs programs_;
  const Observer observer_;
  ContainerLifecycle lifecycle_;
  std::map<ContainerId, SimulatedProgram> running_;
  std::set<ApplicationId> applications_;
  Address address_;
  std::weak_ptr<Host*> host_;  // Expires with the agent's process.
  bool repeat_is_scheduled_ = false;
  bool under_pressure_ = false;
  int64_t shortfall_mb_ = 0;
  std::optional<std::string> save_failure_;
  const std::shared_ptr<void> lifetime_ = std::make_shared<bool>();
};

}  // namespace heddle
