#include "actors/manager/scheduler/ledger_audit.h"

#include <fmt/core.h>

#include "actors/manager/calls.h"

namespace heddle {
namespace {

// Audits may take one part in this many of the scheduler's time.
constexpr int kAuditShare = 1000;

}  // namespace

bool LedgerAudit::run_if_due(const Recount& recount) {
  if (!owed_) return false;
  const Time began = context_.now();
  if (began < rest_until_) {
    alarm_.set_for(rest_until_);
    return false;
  }
  const std::vector<std::string> findings = recount();
  owed_ = false;
  rest_until_ = began + std::max(interval_, (context_.now() - began) * kAuditShare);
  ++audits_;
  const bool was_failing = std::exchange(failing_, !findings.empty());
  if (!failing_) return true;
  ++failures_;
  const std::string text = fmt::format(
      "the audit found {} of the ledger's totals wrong; a restart of the manager rebuilds it. {}",
      findings.size(), findings.front());
  // Record only the first failure as an event: a wrong total stays wrong, and the repeats would
  // push every other event out of the list.
  if (was_failing) {
    context_.log(LogLevel::error, text);
  } else {
    record_event(context_, "audit_failed", text, LogLevel::error);
  }
  return true;
}

}  // namespace heddle
