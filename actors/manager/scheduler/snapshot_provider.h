#pragma once

#include "actors/manager/scheduler/scheduler_mail.h"
#include "actors/manager/snapshot_slot.h"
#include "messages/internal/whatif.capnp.h"
#include "policies/scheduler/scheduler.h"

namespace heddle {

// The scheduler's part in `heddle plan`: copies its state for the planner, in a bounded share of
// its time.
class SnapshotProvider {
 public:
  SnapshotProvider(Context& context, std::shared_ptr<SnapshotSlot> slot)
      : context_(context), slot_(std::move(slot)) {}

  // Does nothing if it is too soon; the planner asks again.
  void serve(const Address& planner, const Scheduler& scheduler, SchedulerMail& mail);

 private:
  Context& context_;
  std::shared_ptr<SnapshotSlot> slot_;
  Time rested_at_{};
};

}  // namespace heddle
