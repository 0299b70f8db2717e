#include "actors/manager/node/stock_containers.h"

#include <fmt/core.h>

#include "actors/manager/container_ids.h"
#include "actors/runtime/wire_values.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

constexpr Duration kEndRepeat = std::chrono::seconds(3);
// Longer than the launcher takes to give up.
constexpr Duration kLauncherSilence = std::chrono::seconds(40);
constexpr int kMostLaunchTries = 5;

StockId id_in(const Message& status) {
  const auto assignment = status.as<wire::ContainerStatus>().getAssignment();
  return {
      from_wire(assignment.getApplication()), assignment.getAttempt(), {assignment.getContainer()}};
}

}  // namespace

StockId from_wire(wire::StockContainerId::Reader id) {
  return {from_wire(id.getApplication()), id.getAttempt(), {id.getNumber()}};
}

int64_t StockContainers::creation_of(wire::StockContainer::Reader container) const {
  return container.getCreatedAt() == 0 ? to_micros(context_.now()) : container.getCreatedAt();
}

// A registration's containers are written before it takes effect. So those that a lost node brings
// back carry an outdated generation, and are stopped.
void StockContainers::write_assignment(wire::StockContainer::Reader container,
                                       wire::Assignment::Builder out) const {
  const StockId id = from_wire(container.getId());
  out.setContainer(id.container.value);
  to_wire(id.application, out.initApplication());
  out.setAttempt(id.attempt);
  out.setResources(container.getResources());
  out.setNodeGeneration(membership_.generation());
  out.setPriority(container.getPriority());
  if (container.hasLabel()) out.setLabel(container.getLabel());
  out.setGrantedAt(creation_of(container));
}

bool StockContainers::listed(wire::StockContainer::Reader container) {
  const ContainerId id{container.getId().getNumber()};
  if (barred_.contains(id)) {
    (container.getFinished() ? forgettable_ : intruders_).push_back(from_wire(container.getId()));
    return true;
  }
  Entry& entry = entries_[id];
  const bool first = !std::exchange(entry.listed, true);
  entry.expected_until = round_;
  if (first) {
    entry.phase = Phase::running;
    entry.launching.reset();
    entry.status = Message::make<wire::ContainerStatus>([&](wire::ContainerStatus::Builder out) {
      if (entry.status) {
        out.setAssignment(entry.status.as<wire::ContainerStatus>().getAssignment());
      } else {
        write_assignment(container, out.initAssignment());
      }
      out.setPhase(wire::ContainerStatus::Phase::RUNNING);
      out.setStartedAt(creation_of(container));
    });
    if (!container.getFinished()) statuses_.push_back(entry.status);
  }
  if (entry.phase == Phase::finished) {
    if (!container.getFinished()) intruders_.push_back(from_wire(container.getId()));
  } else if (container.getFinished()) {
    // A NodeManager reports one exit status for every stop that a manager orders, so use our
    // reason.
    const bool stopped = entry.stop && container.getExitStatus() == exit_status::kKilledByManager;
    finish(entry, stopped ? *entry.stop
                          : StopReason{container.getExitStatus(), container.getDiagnostics()});
  }
  return first;
}

void StockContainers::finish(Entry& entry, const StopReason& outcome) {
  const auto before = entry.status.as<wire::ContainerStatus>();
  entry.status = Message::make<wire::ContainerStatus>([&](wire::ContainerStatus::Builder status) {
    status.setAssignment(before.getAssignment());
    status.setStartedAt(before.getStartedAt());
    status.setPhase(wire::ContainerStatus::Phase::FINISHED);
    status.setFinishedAt(to_micros(context_.now()));
    status.setExitStatus(outcome.exit_status);
    status.setDiagnostics(outcome.diagnostics);
  });
  statuses_.push_back(entry.status);
  entry.phase = Phase::finished;
  entry.launching.reset();
}

void StockContainers::finish_unlisted(ContainerId id, Entry& entry, const StopReason& outcome) {
  barred_[id] = context_.now() + settings_.environment().options.launch_expiry;
  finish(entry, outcome);
}

void StockContainers::end_round() {
  const Time now = context_.now();
  const bool repeats = next_repeat_ <= now;
  if (repeats) {
    next_repeat_ = now + kEndRepeat;
    absl::erase_if(barred_, [&](const auto& barred) { return barred.second <= now; });
  }
  const auto is_due = [&](const Entry& entry) {
    if (entry.launching && entry.launching->next_try) return *entry.launching->next_try <= now;
    return entry.expected_until < round_ && (repeats || entry.phase != Phase::finished);
  };
  for (const ContainerId id : ids_in_order(entries_, is_due)) {
    Entry& entry = entries_.at(id);
    if (entry.phase == Phase::finished) {
      statuses_.push_back(entry.status);
    } else if (entry.launching && entry.launching->next_try) {
      try_launch(id, entry);
    } else if (entry.launching && !entry.launching->failure.empty()) {
      finish_unlisted(id, entry, {exit_status::kLaunchFailed, entry.launching->failure});
    } else {
      finish_unlisted(id, entry,
                      {exit_status::kAborted, fmt::format("Its NodeManager {} no longer has it.",
                                                          context_.self().name())});
    }
  }
}

void StockContainers::restate() {
  statuses_.clear();
  for (const ContainerId id : ids_in_order(entries_)) statuses_.push_back(entries_.at(id).status);
}

void StockContainers::launch(const Message& message) {
  const auto launch = message.as<wire::Launch>();
  for (const auto assignment : launch.getContainers()) {
    const auto [position, added] = entries_.try_emplace({assignment.getContainer()});
    auto& [id, entry] = *position;
    if (!added) {
      statuses_.push_back(entry.status);
      continue;
    }
    entry.status = Message::make<wire::ContainerStatus>(
        [&](auto status) { status.setAssignment(assignment); });
    if (!launch.hasHadoopContext()) {
      finish_unlisted(id, entry,
                      {exit_status::kLaunchFailed,
                       fmt::format("Tasks of `heddle run` need an agent, and {} is a stock "
                                   "NodeManager.",
                                   context_.self().name())});
      continue;
    }
    statuses_.push_back(entry.status);
    entry.launching = std::make_unique<Launching>(Launching{.launch = message});
    try_launch(id, entry);
  }
}

void StockContainers::try_launch(ContainerId id, Entry& entry) {
  auto& [launch, tries, next_try, failure] = *entry.launching;
  next_try = context_.now() + kLauncherSilence;
  if (++tries <= kMostLaunchTries && context_.send(kMasterLauncher, launch)) return;
  finish_unlisted(
      id, entry,
      {exit_status::kLaunchFailed,
       fmt::format("The manager got no answer to its launch on {}.", context_.self().name())});
}

void StockContainers::take_outcome(wire::LaunchOutcome::Reader outcome) {
  const auto found = entries_.find({outcome.getContainer()});
  if (found == entries_.end() || !found->second.launching) return;
  Launching& launching = *found->second.launching;
  if (outcome.getRetriable() && launching.tries < kMostLaunchTries) {
    launching.next_try = context_.now();
    return;
  }
  // Let the heartbeats decide, since a node also refuses a retry of a launch that it accepted. Skip
  // one round, as that heartbeat may have been sent before the launch.
  launching.next_try.reset();
  found->second.expected_until = round_ + 1;
  launching.failure = outcome.getFailure();
}

void StockContainers::stop(wire::Stop::Reader stop) {
  const ContainerId id{stop.getContainer()};
  const StopReason reason{stop.getExitStatus(), stop.getDiagnostics()};
  Entry& entry = entries_[id];
  if (!entry.status) {
    entry.status = Message::make<wire::ContainerStatus>([&](wire::ContainerStatus::Builder status) {
      auto assignment = status.initAssignment();
      assignment.setContainer(id.value);
      assignment.setApplication(stop.getApplication());
      assignment.setNodeGeneration(membership_.generation());
    });
  }
  if (entry.phase == Phase::launching) {
    finish_unlisted(id, entry, reason);
  } else if (entry.phase == Phase::finished) {
    statuses_.push_back(entry.status);
  } else if (!entry.stop) {
    entry.stop = std::make_unique<StopReason>(reason);
  }
}

void StockContainers::forget(ContainerId id) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.phase != Phase::finished) return;
  if (found->second.listed) forgettable_.push_back(id_in(found->second.status));
  entries_.erase(found);
}

void StockContainers::take_orders(StockOrders& orders) {
  orders.forget = std::exchange(forgettable_, {});
  orders.stop = std::exchange(intruders_, {});
  // Repeated in each answer, since a NodeManager ignores a stop while it recovers.
  const auto stops = [](const Entry& entry) { return entry.phase == Phase::running && entry.stop; };
  for (const ContainerId id : ids_in_order(entries_, stops)) {
    orders.stop.push_back(id_in(entries_.at(id).status));
  }
}

}  // namespace heddle
