#include "policies/lifecycle/attempts.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "policies/config/keys/master_keys.h"
#include "policies/lifecycle/exit_rules.h"
#include "policies/lifecycle/master_reports.h"

namespace heddle {
namespace {

constexpr Duration kLongestWaitForNodeExpiry = std::chrono::seconds(30);

}  // namespace

Attempts::Attempts(ApplicationId id, ApplicationLifecycle& application, const AttemptRules& rules,
                   std::vector<Attempt> all, Time now)
    : id_(id), application_(application), rules_(rules), all_(std::move(all)), last_heard_(now) {}

Attempt& Attempts::edit() {
  ++revision_;
  return all_.back();
}

bool Attempts::master_allocated(ContainerId container, std::string_view node,
                                std::string_view node_http_address, Time now) {
  if (current().state != AttemptState::scheduled) return false;
  Attempt& attempt = edit();
  attempt.state = AttemptState::allocated;
  attempt.master = container;
  attempt.node = node;
  attempt.node_http_address = node_http_address;
  last_heard_ = now;
  return true;
}

void Attempts::master_launched(Time now) {
  if (current().state != AttemptState::allocated || application_.ended()) return;
  edit().state = AttemptState::launched;
  application_.start(now);
}

void Attempts::master_registered(std::string_view host, int32_t rpc_port,
                                 std::string_view tracking_url) {
  Attempt& attempt = edit();
  attempt.state = AttemptState::running;
  attempt.host = bounded_host(host);
  attempt.rpc_port = rpc_port;
  attempt.tracking_url = bounded_url(tracking_url);
  // The registration can overtake the node's news of the launch, which gives the better time.
  application_.run(attempt.started);
}

void Attempts::set_tracking_url(std::string_view url) {
  std::string bounded = bounded_url(url);
  if (bounded != current().tracking_url) edit().tracking_url = std::move(bounded);
}

void Attempts::master_unregistered(FinalStatus final_status, std::string_view diagnostics,
                                   std::string_view tracking_url, Time now) {
  application_.finish(final_status,
                      bounded_diagnostics(diagnostics, rules_.most_diagnostics_characters), now);
  edit().state = AttemptState::finishing;
  set_tracking_url(tracking_url);
  // It has no container whose exit could be waited for.
  if (rules_.unmanaged) end(AttemptState::finished, application_.status().diagnostics, now);
}

Attempts::Outcome Attempts::master_exited(ContainerId container, int32_t exit_status,
                                          std::string_view diagnostics, Time now) {
  if (container != current().master) return Outcome::continues;
  if (current().state == AttemptState::finishing) {
    return end(AttemptState::finished, application_.status().diagnostics, now);
  }
  return fail(fmt::format("Its master {} on {} ended with status {} before it unregistered.{}{}",
                          container_name(id_, container, current().number), current().node,
                          exit_status, diagnostics.empty() ? "" : " ", diagnostics),
              is_attempt_failure(exit_status), now);
}

std::optional<Time> Attempts::expiry() const {
  if (!has_master()) return std::nullopt;
  // Wait a little longer, so that a dead node is declared lost first. A master that died with its
  // node then does not use up an attempt.
  return last_heard_ + rules_.master_expiry +
         std::min(rules_.master_expiry / 10, kLongestWaitForNodeExpiry);
}

std::optional<Time> Attempts::expiry_of_kept_containers() const {
  const bool waits = current().number > 1 && current().state == AttemptState::scheduled;
  if (!waits || !rules_.keeps_containers) return std::nullopt;
  return std::max(last_heard_, current().started) + rules_.master_expiry;
}

Attempts::Outcome Attempts::advance(Time now) {
  if (ended()) return Outcome::continues;
  const bool finishing = current().state == AttemptState::finishing;
  if (application_.ended() && !finishing) {
    return end(AttemptState::killed, application_.status().diagnostics, now);
  }
  if (now < expiry().value_or(Time::max())) return Outcome::continues;
  if (finishing) return end(AttemptState::finished, application_.status().diagnostics, now);
  return fail(fmt::format("Its master was silent for {:g} s ({}).",
                          to_seconds(rules_.master_expiry), keys::kMasterExpiry),
              now);
}

Attempts::Outcome Attempts::end(AttemptState state, std::string diagnostics, Time now) {
  Attempt& attempt = edit();
  attempt.state = state;
  attempt.finished = now;
  attempt.diagnostics = std::move(diagnostics);
  return Outcome::ended;
}

Attempts::Outcome Attempts::fail(std::string_view why, bool counts, Time now) {
  if (application_.ended()) return Outcome::continues;
  end(AttemptState::failed, bounded_diagnostics(why, rules_.most_diagnostics_characters), now);
  edit().counts_as_failure = counts;
  const Time since =
      rules_.failure_validity > Duration::zero() ? now - rules_.failure_validity : Time{};
  const int64_t failures = std::ranges::count_if(all_, [since](const Attempt& attempt) {
    return attempt.counts_as_failure && attempt.finished >= since;
  });
  if (!rules_.unmanaged && (!counts || failures < int64_t{rules_.max_attempts})) {
    begin_next(now);
    return Outcome::replaced;
  }
  const std::string text =
      fmt::format("It failed {} time{}, which is its limit. In {}: {}", failures,
                  failures == 1 ? "" : "s", attempt_name(id_, current().number), why);
  application_.fail(bounded_diagnostics(text, rules_.most_diagnostics_characters), now);
  return Outcome::ended;
}

void Attempts::begin_next(Time now) {
  if (all_.size() > kKeptInDetail) {
    Attempt& old = all_[all_.size() - 1 - kKeptInDetail];
    old = {.number = old.number,
           .finished = old.finished,
           .counts_as_failure = old.counts_as_failure,
           .master = old.master};
  }
  all_.push_back({.number = current().number + 1, .started = now});
  application_.wait_for_next_attempt();
}

std::vector<std::string> Attempts::nodes_to_avoid() const {
  std::vector<std::string> nodes;
  for (const Attempt& attempt : all_ | std::views::reverse) {
    if (attempt.counts_as_failure && !attempt.node.empty() &&
        std::ranges::find(nodes, attempt.node) == nodes.end()) {
      nodes.push_back(attempt.node);
    }
  }
  return nodes;
}

std::vector<uint64_t> Attempts::masters() const {
  std::vector<uint64_t> masters;
  masters.reserve(all_.size());
  for (const Attempt& attempt : all_) masters.push_back(attempt.master.value);
  return masters;
}

uint32_t attempt_of(ContainerId id, std::span<const uint64_t> masters) {
  for (auto attempt = static_cast<uint32_t>(masters.size()); attempt > 1; --attempt) {
    if (masters[attempt - 1] != 0 && masters[attempt - 1] <= id.value) return attempt;
  }
  return 1;
}

}  // namespace heddle
