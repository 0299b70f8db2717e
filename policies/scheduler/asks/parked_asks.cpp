#include "policies/scheduler/asks/parked_asks.h"

#include "policies/scheduler/asks/locality.h"
#include "policies/shares/measure.h"

namespace heddle::engine {

void ParkedAsks::issue_ticket(const AskEntry& entry, Obstacle obstacle) {
  entry.parking.obstacle_ = obstacle;
  entry.parking.ticket_ = ++last_ticket_;
  by_ticket_.emplace(last_ticket_, &entry);
  nodes_.revisit_opportunistic_openings(true);
  update_turns(accounts_, *entry.ask);
}

void ParkedAsks::enlist(WaitList& list, const AskEntry& entry) {
  if (list.tickets.size() >= list.sweep_at) {
    walk(list, [](const AskEntry&) {});
    list.sweep_at = 2 * list.tickets.size() + 16;
  }
  list.tickets.push_back(entry.parking.ticket_);
}

// A place that does not exist yet needs no entry: its first node wakes every ask.
void ParkedAsks::enlist_at_places(const AskEntry& entry) {
  const Preferences preferences = preferences_of(nodes_, *entry.ask);
  for (const Place* host : preferences.hosts) enlist(at_places_.edit(host->key), entry);
  for (const Place* rack : preferences.racks) enlist(at_places_.edit(rack->key), entry);
}

void ParkedAsks::park_under_maximum(const AskEntry& entry, const QueueAccount& queue) {
  issue_ticket(entry, Obstacle::queue_maximum);
  enlist(under_queues_.edit(queue.key), entry);
  accounts_.set_waiter(queue, Accounts::Waiter::parked_asks, true);
}

void ParkedAsks::park_for_nodes(const AskEntry& entry) {
  issue_ticket(entry, Obstacle::nodes);
  if (is_confined(*entry.ask)) {
    enlist_at_places(entry);
  } else {
    enlist(in_pools_.edit(entry.pool().key), entry);
  }
}

void ParkedAsks::park_for_locality(const AskEntry& entry, Time until) {
  issue_ticket(entry, Obstacle::locality);
  entry.parking.until_ = until;
  delays_.emplace(until, entry.parking.ticket_);
  enlist_at_places(entry);
}

void ParkedAsks::park_for_preemption(const AskEntry& entry) {
  issue_ticket(entry, Obstacle::preemption);
  enlist(awaiting_preemption_, entry);
  ++changes_;
}

void ParkedAsks::wake(const AskEntry& entry) {
  if (entry.parking.obstacle_ == Obstacle::none) return;
  const Parking parking = std::exchange(entry.parking, {});
  if (parking.until_) delays_.erase({*parking.until_, parking.ticket_});
  by_ticket_.erase(parking.ticket_);
  nodes_.revisit_opportunistic_openings(!by_ticket_.empty());
  update_turns(accounts_, *entry.ask);
}

void ParkedAsks::wake_under(const QueueAccount& queue) {
  for_each_under(queue, [&](const AskEntry& entry) {
    if (fits(entry.ask->need, queue.room())) wake(entry);
  });
}

void ParkedAsks::wake_due(Time now) {
  while (!delays_.empty() && delays_.begin()->first <= now)
    wake(*by_ticket_.at(delays_.begin()->second));
}

// The order of waking is the hash map's, but ranks alone decide where each entry ends up.
void ParkedAsks::wake_all() {
  std::vector<const AskEntry*> entries;
  for (const auto& [ticket, entry] : by_ticket_) entries.push_back(entry);
  for (const AskEntry* entry : entries) wake(*entry);
}

}  // namespace heddle::engine
