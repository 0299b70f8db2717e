#pragma once

#include "actors/manager/environment.h"
#include "actors/manager/scheduler/scheduler_mail.h"
#include "messages/internal/whatif.capnp.h"
#include "policies/scheduler/scheduler.h"

namespace heddle {

// The scheduler's part in `heddle plan`: copies its state for the planner, in a bounded share of
// its time.
class SnapshotDesk {
 public:
  SnapshotDesk(Context& context, const Environment& environment)
      : context_(context), environment_(environment) {}

  // Does nothing if it is too soon; the planner asks again.
  void serve(const Address& planner, const Scheduler& scheduler, SchedulerMail& mail);

 private:
  Context& context_;
  const Environment& environment_;
  Time rested_at_{};
};

}  // namespace heddle
