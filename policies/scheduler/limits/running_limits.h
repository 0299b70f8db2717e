#pragma once

#include <absl/container/btree_map.h>

#include <optional>

#include "policies/scheduler/asks/asks.h"
#include "policies/scheduler/ordering/ranks.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/scheduler/queues/queues.h"
#include "policies/scheduler/snapshot.h"
#include "policies/scheduler/structures/findings.h"
#include "policies/scheduler/structures/table.h"

namespace heddle::engine {

// The limit on running applications that has refused one.
struct RunningRefusal {
  const Queue* queue = nullptr;  // Null if it is its user's limit.
  int64_t limit = 0;
  int64_t running = 0;
  int64_t ahead = 0;  // In the line at that limit.
};

// How many applications a queue or a user may run at once. The others wait in a line at the limit
// that refused them, and are looked at again only when it has room.
class RunningLimits {
 public:
  RunningLimits(Queues& queues, Asks& asks) : queues_(queues), asks_(asks) {}

  // Lists a waiting application for the next admit_waiting().
  void apply(const Application& application) {
    candidates_.emplace(application.seniority, &application);
  }
  // Admits, in order, the waiting applications that every limit now lets in.
  void admit_waiting() {
    while (!candidates_.empty()) admit_or_line_up(*candidates_.begin()->second);
  }
  // Admits the application without checking the limits.
  void admit(const Application& application);
  // Gives up its place among the running ones, or in a line, and puts it into that phase.
  void withdraw(const Application& application, Application::Phase phase);
  // Forgets all lines, for a reload.
  void clear();

  // Absent unless it waits in a line.
  std::optional<RunningRefusal> refusal(const Application& application) const;
  // Whether others wait at the limit of its leaf or its user.
  bool has_line_behind(const Application& application) const {
    return !at_queues_[application.leaf->key].empty() || !at_users_[application.user->key].empty();
  }

  void audit(Findings& findings) const;
  void restore(const SchedulerSnapshot& snapshot);

 private:
  using Line = absl::btree_map<Seniority, const Application*>;
  // One of an application's limits: that of a queue, or its user's.
  struct Limit {
    const Queue* queue = nullptr;
    const User* user = nullptr;

    std::optional<int64_t> most() const {
      return queue != nullptr ? queue->spec().max_running_applications
                              : user->max_running_applications;
    }
    int64_t running() const {
      return queue != nullptr ? queue->admitted_applications : user->admitted_applications;
    }
    bool is_full() const { return running() >= most().value_or(INT64_MAX); }
  };

  const Line& line_at(const Limit& limit) const;
  Line& edit_line_at(const Limit& limit);
  void admit_or_line_up(const Application& application);
  void leave_line(const Application& application);
  void call_next(const Limit& limit);
  void call_next_above(const Application& application);

  Queues& queues_;
  Asks& asks_;
  Line candidates_;
  SideTable<Line> at_queues_;
  SideTable<Line> at_users_;
  SideTable<std::optional<Limit>> refused_by_;
};

}  // namespace heddle::engine
