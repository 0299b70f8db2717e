#pragma once

#include <functional>
#include <string>
#include <vector>

#include "actors/runtime/alarm.h"

namespace heddle {

// Recounts the ledger's totals while the scheduler runs: only after a change, no more often than
// `interval`, and in a bounded share of the scheduler's time.
class LedgerAudit {
 public:
  // Gives a sentence for each total that is wrong.
  using Recount = std::function<std::vector<std::string>()>;

  // With an interval of 0 there are no audits.
  LedgerAudit(Context& context, Alarm& alarm, Duration interval)
      : context_(context), alarm_(alarm), interval_(interval) {}

  void ledger_changed() { owed_ = interval_ > Duration::zero(); }
  // True if it audited.
  bool run_if_due(const Recount& recount);

  uint64_t audits() const { return audits_; }
  uint64_t failures() const { return failures_; }

 private:
  Context& context_;
  Alarm& alarm_;
  const Duration interval_;
  bool owed_ = false;
  Time rest_until_{};
  uint64_t audits_ = 0;
  uint64_t failures_ = 0;
  bool failing_ = false;
};

}  // namespace heddle
