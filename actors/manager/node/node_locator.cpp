#include "actors/manager/node/node_locator.h"

#include <fmt/core.h>

#include <algorithm>

#include "actors/manager/addresses.h"
#include "actors/manager/calls.h"

namespace heddle {
namespace {

constexpr Duration kBetweenLookups = std::chrono::minutes(1);
constexpr Duration kShortestWaitForLookup = std::chrono::milliseconds(1);
constexpr Duration kLongestWaitForLookup = std::chrono::milliseconds(500);
// Well within the time for which the gateway holds a NodeManager's call.
constexpr Duration kLongestWaitToJoin = std::chrono::seconds(5);

}  // namespace

bool NodeLocator::advance() {
  if (resolver_ == nullptr || !membership_.loaded()) return false;
  const NodeRules& rules = settings_.rules();
  if (std::exchange(revision_, rules.revision()) != rules.revision()) {
    script_is_due_ = true;
    begin_lookup();
  } else if (!lookup_ && rules.uses_addresses() && context_.now() >= begun_at_ + kBetweenLookups) {
    begin_lookup();
  }
  const bool answered = lookup_ && lookup_->done;
  if (answered) take_answer(*std::exchange(lookup_, nullptr));
  if (lookup_) {
    // Poll quickly at first, since nearly every answer comes within a few milliseconds.
    const Duration waited = context_.now() - begun_at_;
    alarm_.set_for(context_.now() +
                   std::clamp(waited / 2, kShortestWaitForLookup, kLongestWaitForLookup));
  } else if (rules.uses_addresses()) {
    alarm_.set_for(begun_at_ + kBetweenLookups);
  }
  return answered;
}

void NodeLocator::begin_lookup(const std::optional<TopologyScript>& script) {
  const std::string_view node = context_.self().name();
  const HostAddresses& last_known = membership_.location().addresses;
  if (!last_known.empty()) resolver_->post_addresses(node, last_known);
  if (!script) begun_at_ = context_.now();
  lookup_ = resolver_->look_up(host_of(node), last_known, script);
}

void NodeLocator::take_answer(const HostLookup& answer) {
  NodeLocation location = membership_.location();
  const bool has_moved = std::exchange(location.addresses, answer.addresses) != answer.addresses;
  if (!answer.script_answer.rack.empty()) location.script_rack = answer.script_answer.rack;
  if (!settings_.rules().script()) location.script_rack.clear();
  if (answer.script) script_is_due_ = answer.script_answer.rack.empty();
  resolver_->post_addresses(context_.self().name(), answer.addresses);
  settings_.located();
  membership_.locate(std::move(location));

  if (settings_.rules().uses_addresses()) {
    report(name_failure_, answer.name_failure,
           fmt::format("{} does not resolve ({}), so it is matched by {}", answer.host,
                       answer.name_failure,
                       answer.addresses.empty() ? "name alone" : "the addresses that it had"));
  }
  if (answer.script) {
    report(script_failure_, answer.script_answer.failure,
           fmt::format("{} stays in {} for now, as {}", answer.host, settings_.rack(),
                       answer.script_answer.failure));
  } else if (settings_.rules().script() && (script_is_due_ || has_moved)) {
    // The script runs in a second lookup, so that a slow script never delays the host lists' check.
    begin_lookup(settings_.rules().script());
  }
}

void NodeLocator::report(std::string& last_failure, const std::string& failure,
                         const std::string& sentence) {
  if (std::exchange(last_failure, failure) == failure || failure.empty()) return;
  record_event(context_, "node_lookup_failed", sentence, LogLevel::warning);
}

bool NodeLocator::may_register() const {
  if (!lookup_) return true;
  const NodeRules& rules = settings_.rules();
  const std::string_view node = context_.self().name();
  if (!settings_.is_located() && rules.refusal_depends_on_addresses(host_of(node), node)) {
    return false;
  }
  // The rack, label or drain may depend on the addresses. They can be corrected later, so wait only
  // briefly, to have them right before the node takes work.
  const ClusterSettings& cluster = settings_.cluster();
  return context_.now() >= begun_at_ + kLongestWaitToJoin ||
         (!rules.uses_addresses() && cluster.host_labels.empty() && cluster.drains.empty());
}

void NodeLocator::withdraw() {
  if (resolver_ != nullptr) resolver_->post_addresses(context_.self().name(), std::nullopt);
}

}  // namespace heddle
