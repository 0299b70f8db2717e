#pragma once

#include "actors/manager/application/application_state.h"
#include "actors/manager/conversation.h"
#include "actors/manager/environment.h"

namespace heddle {

// What the parts of one application's actor share.
struct ApplicationParts {
  Context& context;
  Alarm& alarm;
  const Environment& environment;
  ApplicationState& state;
  Speaker& speaker;
};

// What an application runs: a job's tasks, or a master and whatever that asks for.
class Workload {
 public:
  virtual ~Workload() = default;

  // Whatever the application does not handle itself, and its ticks.
  virtual void receive(const Address& from, const Message& message) = 0;
  virtual void take_answer(wire::ApplicationAnswer::Reader answer, Speaker::Heard heard) = 0;
  // Throws InputError if it has no such attempt.
  virtual void fail_attempt(uint32_t attempt, const std::string& why) = 0;
  // Does whatever the last message has made due.
  virtual void advance() = 0;

  // The application has ended, and its containers run on for now. They stay in the ledger, where
  // they can be preempted.
  virtual bool lingers() const { return false; }
  virtual bool has_demand() const = 0;
  virtual void write_demand(wire::Demand::Builder out, bool snapshot) = 0;

  // What is its own goes in the same commit as the record.
  virtual void add_to_commit(StoreWork& work) = 0;
  virtual void committed(const std::vector<ContainerId>& containers) = 0;
  // It has nothing on any node, and owes nobody an answer.
  virtual bool idle() const = 0;
  virtual void settle() = 0;

  // What holds it back, where the scheduler cannot know.
  virtual std::optional<WaitReason> own_wait_reason() const { return std::nullopt; }
  // Its progress and what it waits for, to a copy of the summary.
  virtual void write_figures(wire::ApplicationSummary::Builder out) const = 0;
  virtual void write_report(wire::ApplicationReport::Builder out) const = 0;
};

}  // namespace heddle
