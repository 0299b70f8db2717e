#include "policies/scheduler/asks/ask_audit.h"

namespace heddle::engine {

void AskAudit::add(const PendingAsk& ask) {
  int64_t waiting = 0;
  for (const AskBatch& batch : ask.batches) waiting += batch.count;
  findings_.about(to_string(ask.application->spec.id));
  findings_.compare("waiting containers", waiting, ask.count);
  findings_.require(ask.reserved <= ask.count, "has more reservations than an ask wants");
  for (const AskEntry& entry : ask.entries) parked_ += entry.parking.obstacle() != Obstacle::none;
  const Resources amount = ask.size * ask.count;
  for (const Account* account = &ask.account(); account != nullptr; account = account->parent) {
    Sum& sum = sums_[account];
    sum.containers += ask.count;
    sum.ready_asks += ask.ready;
    sum.pending += amount;
    if (ask.master) sum.masters += ask.count;
    if (ask.master_cleared) sum.masters_cleared += amount;
  }
}

void AskAudit::check(const ApplicationAccount& account) {
  findings_.about(to_string(account.application->spec.id));
  findings_.compare("pending containers", account.pending_containers, sums_[&account].containers);
}

void AskAudit::check(const UserAccount& account) {
  const Sum& sum = sums_[&account];
  findings_.about("User " + account.user->name + " in " + account.leaf().spec().path);
  findings_.compare("ready asks", account.ready_asks, sum.ready_asks);
  findings_.compare("admitted masters'", account.masters_cleared, sum.masters_cleared);
}

void AskAudit::check(const QueueAccount& account, int64_t masters_in_line) {
  const Sum& sum = sums_[&account];
  findings_.about(account.spec().path);
  findings_.compare("pending", account.pending, sum.pending);
  findings_.compare("pending masters", account.pending_masters, sum.masters);
  findings_.compare("admitted masters'", account.masters_cleared, sum.masters_cleared);
  findings_.compare("waiting masters", account.waiting_masters, masters_in_line);
}

}  // namespace heddle::engine
