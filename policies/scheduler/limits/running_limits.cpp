#include "policies/scheduler/limits/running_limits.h"

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/ledger/applications.h"
#include "policies/scheduler/limits/master_limits.h"

namespace heddle::engine {
namespace {

template <class Visit>
void for_each_turnstile(Application& application, Visit visit) {
  visit(application.person->turnstile);
  for (Queue* queue = application.leaf; queue != nullptr; queue = queue->parent) {
    visit(queue->turnstile);
  }
}

// The first in line stays in it while it is a candidate.
void call_next(Cluster& cluster, const Turnstile& turnstile) {
  if (turnstile.full() || turnstile.waiting.empty()) return;
  cluster.admission_candidates.insert(*turnstile.waiting.begin());
}

void leave_line(Cluster& cluster, Application& application) {
  cluster.admission_candidates.erase(application.seniority);
  if (Turnstile* turnstile = std::exchange(application.turnstile, nullptr)) {
    turnstile->waiting.erase(application.seniority);
    call_next(cluster, *turnstile);
  }
}

void count_running(Cluster& cluster, Application& application, int64_t change) {
  for_each_turnstile(application, [&](Turnstile& turnstile) {
    turnstile.running += change;
    call_next(cluster, turnstile);
  });
  const bool leaf_woke_or_slept = application.leaf->turnstile.running == (change > 0 ? 1 : 0);
  if (leaf_woke_or_slept && cluster.plan->dialect == Dialect::fair) {
    cluster.fair_shares_stale = true;
  }
}

}  // namespace

void seek_admission(Cluster& cluster, Application& application) {
  cluster.admission_candidates.emplace(application.seniority, &application);
}

void admit_applications(Cluster& cluster) {
  while (!cluster.admission_candidates.empty()) {
    Application& application = *cluster.admission_candidates.begin()->second;
    Turnstile* refusing = nullptr;
    for_each_turnstile(application, [&](Turnstile& turnstile) {
      if (refusing == nullptr && turnstile.full()) refusing = &turnstile;
    });
    if (refusing == nullptr) {
      admit(cluster, application);
      continue;
    }
    leave_line(cluster, application);
    application.turnstile = refusing;
    refusing->waiting.emplace(application.seniority, &application);
  }
}

void admit(Cluster& cluster, Application& application) {
  leave_line(cluster, application);
  application.phase = Application::Phase::running;
  count_running(cluster, application, 1);
  for (const auto& [id, demand] : application.demands) {
    if (demand->ask.master) enqueue_master(cluster, *demand);
    refresh_readiness(cluster, *demand);
  }
  recount_application(cluster, application);
}

void leave_turnstiles(Cluster& cluster, Application& application) {
  leave_line(cluster, application);
  if (application.phase == Application::Phase::running) count_running(cluster, application, -1);
}

}  // namespace heddle::engine
