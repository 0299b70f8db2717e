#include "actors/manager/scheduler/snapshot_provider.h"

#include <fmt/core.h>

#include "policies/scheduler/snapshot.h"

namespace heddle {
namespace {

// Snapshots may take one part in this many of the scheduler's time.
constexpr int kSnapshotShare = 100;
constexpr Duration kLeastSnapshotPause = std::chrono::milliseconds(500);

}  // namespace

void SnapshotProvider::serve(const Address& planner, const Scheduler& scheduler,
                             SchedulerMail& mail) {
  const Time began = context_.now();
  if (began < rested_at_) return;
  auto snapshot = std::make_shared<SchedulerSnapshot>(scheduler.snapshot(began));
  for (const SchedulerSnapshot::Application& application : snapshot->applications) {
    if (application.finished || application.holdings.empty()) continue;
    const std::vector<uint64_t>& masters = mail.application(application.spec.id).masters;
    if (!masters.empty()) snapshot->masters.emplace(application.spec.id, masters);
  }
  slot_->store(std::move(snapshot));
  context_.send(planner, Message::make<wire::SnapshotLeft>());
  const Duration took = context_.now() - began;
  rested_at_ = began + std::max(kLeastSnapshotPause, took * kSnapshotShare);
  context_.log(LogLevel::info,
               fmt::format("copied its state for a plan in {:.1f} ms", to_seconds(took) * 1000));
}

}  // namespace heddle
