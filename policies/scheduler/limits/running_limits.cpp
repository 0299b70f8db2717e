#include "policies/scheduler/limits/running_limits.h"

namespace heddle::engine {

const RunningLimits::Line& RunningLimits::line_at(const Limit& limit) const {
  return limit.queue != nullptr ? at_queues_[limit.queue->key] : at_users_[limit.user->key];
}

RunningLimits::Line& RunningLimits::edit_line_at(const Limit& limit) {
  return limit.queue != nullptr ? at_queues_.edit(limit.queue->key)
                                : at_users_.edit(limit.user->key);
}

void RunningLimits::admit_or_line_up(const Application& application) {
  Limit limit{.user = application.user};
  for (const Queue* next = application.leaf; !limit.is_full(); next = next->parent) {
    if (next == nullptr) return admit(application);
    limit = {.queue = next};
  }
  leave_line(application);
  refused_by_.edit(application.key) = limit;
  edit_line_at(limit).emplace(application.seniority, &application);
}

void RunningLimits::admit(const Application& application) {
  leave_line(application);
  queues_.set_phase(application, Application::Phase::admitted);
  call_next_above(application);
  asks_.follow_admission(application);
}

void RunningLimits::withdraw(const Application& application, Application::Phase phase) {
  leave_line(application);
  const Application::Phase before = application.phase;
  if (before != phase) queues_.set_phase(application, phase);
  if (before == Application::Phase::admitted) call_next_above(application);
}

void RunningLimits::clear() {
  candidates_.clear();
  at_queues_ = {};
  at_users_ = {};
  refused_by_ = {};
}

void RunningLimits::leave_line(const Application& application) {
  candidates_.erase(application.seniority);
  if (const std::optional<Limit> limit = std::exchange(refused_by_.edit(application.key), {})) {
    edit_line_at(*limit).erase(application.seniority);
    call_next(*limit);
  }
}

// The first in line stays in it while it is a candidate.
void RunningLimits::call_next(const Limit& limit) {
  const Line& line = line_at(limit);
  if (!line.empty() && !limit.is_full()) candidates_.insert(*line.begin());
}

void RunningLimits::call_next_above(const Application& application) {
  call_next({.user = application.user});
  for (const Queue* queue = application.leaf; queue != nullptr; queue = queue->parent)
    call_next({.queue = queue});
}

std::optional<RunningRefusal> RunningLimits::refusal(const Application& application) const {
  const std::optional<Limit>& limit = refused_by_[application.key];
  if (!limit) return std::nullopt;
  const Line& line = line_at(*limit);
  return RunningRefusal{limit->queue, *limit->most(), limit->running(),
                        std::distance(line.begin(), line.find(application.seniority))};
}

void RunningLimits::audit(Findings& findings) const {
  for (const Queue* queue : queues_.all()) {
    for (const auto& [seniority, application] : queue->applications) {
      const std::optional<Limit>& limit = refused_by_[application->key];
      const bool is_listed =
          candidates_.contains(seniority) || (limit && line_at(*limit).contains(seniority));
      if (is_listed == (application->phase == Application::Phase::waiting)) continue;
      findings.about(to_string(application->spec.id));
      findings.require(false,
                       is_listed ? "is in a line but does not wait" : "waits but is in no line");
    }
  }
}

void RunningLimits::restore(const SchedulerSnapshot& snapshot) {
  for (const SchedulerSnapshot::Application& saved : snapshot.applications) {
    const Application& application = *queues_.find(saved.spec.id);
    if (saved.admitted) admit(application);
    if (application.phase == Application::Phase::waiting) apply(application);
  }
}

}  // namespace heddle::engine
