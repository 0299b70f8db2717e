#pragma once

#include "actors/manager/application/application_state.h"

namespace heddle {

// An application's attempts. The last is part of its record; the others have records of their own.
//
//   SCHEDULED -> ALLOCATED -> LAUNCHED -> RUNNING -> FINISHING -> FINISHED
//        \-----------\-----------\-----------\-----> FAILED | KILLED
class Attempts {
 public:
  // `earlier` holds AttemptRecords, in any order.
  Attempts(ApplicationState& state, std::vector<Message> earlier);

  const wire::AttemptReport::Reader& current() const { return state_.attempt(); }
  uint32_t number() const { return current().getNumber(); }
  wire::AttemptState phase() const { return current().getState(); }
  bool has_ended() const { return phase() >= wire::AttemptState::FINISHED; }
  ContainerId master() const { return {current().getMasterContainer()}; }

  template <class Edit>
  void edit(Edit change) {
    state_.edit(
        [&](wire::ApplicationRecord::Builder out) { change(out.getSummary().getAttempt()); });
  }
  void enter(wire::AttemptState phase);
  void end(wire::AttemptState phase, const std::string& diagnostics, Time now);
  // Call only once the current attempt has ended.
  void begin_next(bool last_counts_as_failure, Time now);
  // Counts earlier attempts only, not the current one.
  uint32_t failures_since(Time since) const;
  // The nodes on which the masters of failed attempts ran, the latest first.
  std::vector<std::string> nodes_of_failures() const;

  // Each attempt's master container, 0 where it had none.
  std::vector<uint64_t> masters() const;
  void add_to_commit(StoreWork& work);
  // Writes the most recent attempts, as committed.
  void write(wire::ApplicationReport::Builder out) const;

 private:
  ApplicationState& state_;
  std::vector<Message> earlier_;
  size_t stored_;
};

// Which attempt a container belongs to, given each attempt's master container. Ids only grow, and
// an attempt's first container is its master.
uint32_t attempt_of(ContainerId id, std::span<const uint64_t> masters);

}  // namespace heddle
