#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/agent/container_record.h"
#include "actors/agent/containers/forgotten_ids.h"
#include "actors/runtime/address.h"
#include "messages/message.h"
#include "policies/model/ids.h"
#include "policies/model/time.h"
#include "policies/node/container_end.h"

namespace heddle {

// One leadership of one cluster. The cluster's id changes if the manager's store is replaced.
struct ManagerEpoch {
  uint64_t cluster = 0;
  uint64_t epoch = 0;

  bool operator==(const ManagerEpoch&) const = default;
};

// What outlives an agent's process.
struct NodeRecords {
  uint64_t instance = 0;  // Random, so that the manager can tell when the records were replaced.
  std::optional<ManagerEpoch> manager;  // The newest that the agent has met.
  ContainerRecords containers;
  ForgottenIds forgotten;
};

// The parts of NodeRecords that are newer than the disk's copy.
struct UnsavedChanges {
  bool manager = false;
  bool forgotten_cleared = false;
  std::set<ContainerId> containers;  // An id with no record means a container that was forgotten.

  bool empty() const { return !manager && containers.empty(); }
};

// What differs between a real machine and a simulated one.
class Platform {
 public:
  virtual ~Platform() = default;

  virtual Time now() const = 0;
  virtual bool post(const Address& to, Message message) = 0;
  // All or nothing. Returns the cause of a failure.
  virtual std::optional<std::string> save(const NodeRecords& records,
                                          const UnsavedChanges& changes) = 0;

  // Leads to ContainerLifecycle::started(), unless the program cannot run, and then to ended().
  virtual void start_program(const ContainerRecord& record, Message launch,
                             Message shipped_files) = 0;
  virtual void stop_program(const ContainerRecord& record) = 0;
  virtual void promote_program(const ContainerRecord& record) = 0;
  // The applications that have files here. The files are removed once the application and all its
  // containers have ended.
  virtual std::vector<ApplicationId> applications() const = 0;
  virtual void end_application(ApplicationId application) = 0;
  // Each posts its answer to the agent.
  virtual void measure() = 0;
  virtual void read_logs(Message request) = 0;
};

// The state machine of each container's record: starting, running, finished, forgotten. Both kinds
// of Machine use it, each from one thread. It acts on a change only after trying to save it. While
// saving fails, launches fail and no new manager is acknowledged, but all else goes on.
class ContainerLifecycle {
 public:
  static constexpr Duration kRepeatInterval = std::chrono::seconds(1);

  ContainerLifecycle(Platform& platform, NodeRecords records);

  void set_agent(Address agent) { agent_ = std::move(agent); }
  const Address& agent() const { return agent_; }
  const NodeRecords& records() const { return records_; }

  void handle(const Message& request);
  void start(ContainerId id, Message launch, Message shipped_files);

  // Notes that the platform has taken over this container's program from an earlier agent.
  void adopted(ContainerId id);
  void started(ContainerId id, Time at);
  void ended(ContainerId id, const ProgramEnd& end);

  // Saves the changes as one group, then acts on them and tells the actors.
  void flush();

  // While this holds, call repeat() and flush() every kRepeatInterval.
  bool has_repeats() const {
    return !unacknowledged_.empty() || !unsaved_.empty() || !final_records_.empty();
  }
  void repeat();

 private:
  ContainerRecord* unfinished(ContainerId id);
  void changed(ContainerRecord& record);
  void send_state();
  void record_manager(const Message& message);
  void admit(wire::AdmitContainer::Reader admit);
  void give_gpus(wire::GiveGpus::Reader give);
  void describe(wire::DescribeContainer::Reader describe);
  void acknowledge(wire::AcknowledgeRecord::Reader acknowledge);
  void end(ContainerId id, StopRequest stop_request);
  void promote(ContainerId id);
  void forget(ContainerId id);
  void announce(const ContainerRecord& record);

  Platform& platform_;
  Address agent_;
  NodeRecords records_;
  UnsavedChanges unsaved_;
  std::string save_failure_;
  std::set<ContainerId> with_platform_;  // From start_program() until ended().
  std::set<ContainerId> unannounced_;
  std::map<ContainerId, Time> unacknowledged_;  // When each was last announced.
  // Final records of containers that were forgotten before their end was acknowledged. Each is sent
  // until the container's actor is gone, so that no actor is leaked.
  std::vector<ContainerRecord> final_records_;
  std::vector<std::function<void()>> after_save_;
};

}  // namespace heddle
