#include "actors/manager/application/ask_table.h"

#include <fmt/core.h>

#include "actors/manager/environment.h"
#include "actors/manager/wire_lists.h"
#include "policies/lifecycle/task_table.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

bool is_total(wire::AskRow::Reader row) { return view(row.getPlace()) == "*"; }

}  // namespace

AskTable::Kind AskTable::Kind::of(wire::AskRow::Reader row) {
  Kind kind{row.getPriority(), row.getRequestId(), row.getExecution()};
  for (const auto amount : row.getResources()) {
    if (amount.getAmount() != 0) kind.size.emplace_back(view(amount.getType()), amount.getAmount());
  }
  std::ranges::sort(kind.size);
  return kind;
}

bool AskTable::holds(wire::AskRow::Reader row) const {
  const auto kind = kinds_.find(Kind::of(row));
  return kind != kinds_.end() &&
         (is_total(row) || kind->second.places.contains(view(row.getPlace())));
}

std::vector<ContainerId> AskTable::apply(capnp::List<wire::AskRow>::Reader rows,
                                         const Settle& settle, Time now) {
  std::vector<RunTerms> terms;
  size_t most_held = kinds_.size() + places_;
  // Only then is it worth finding out which rows merely change one that is held.
  const bool near_limit = most_held + rows.size() > kMostRows;
  for (const auto row : rows) {
    if (is_total(row)) terms.push_back(settle(row));
    if (row.getCount() > 0 && (!near_limit || !holds(row))) ++most_held;
  }
  if (most_held > kMostRows) {
    throw InputError(
        fmt::format("a master may have {} rows of asks at once, and these would make {}", kMostRows,
                    most_held));
  }
  std::vector<ContainerId> unwanted;
  auto next_terms = terms.begin();
  for (const auto row : rows) {
    const Entry entry = kinds_.try_emplace(Kind::of(row)).first;
    if (is_total(row)) {
      set_total(entry, row, std::move(*next_terms++), now, unwanted);
    } else {
      set_place(entry->second, row);
    }
    if (const auto ask = entry->second.ask) changed_.insert(*ask);
    tidy(entry);
  }
  return unwanted;
}

void AskTable::set_total(Entry entry, wire::AskRow::Reader row, RunTerms terms, Time now,
                         std::vector<ContainerId>& unwanted) {
  Wanted& wanted = entry->second;
  const bool other_terms = wanted.terms && *wanted.terms != terms;
  const auto total = static_cast<size_t>(std::max(row.getCount(), 0));
  while (wanted.undelivered.size() > (other_terms ? 0 : total)) {
    unwanted.push_back(wanted.undelivered.back());
    wanted.undelivered.pop_back();
  }
  // An ask's size and label are immutable, so new terms need a new ask.
  if (other_terms) retire(wanted);
  if (wanted.count == 0) wanted.since = now;
  wanted.count = static_cast<int64_t>(total - wanted.undelivered.size());
  wanted.strict = !row.getRelaxLocality();
  wanted.needs_guarantee =
      row.getExecution() == wire::ExecutionType::GUARANTEED && row.getEnforceExecution();
  if (wanted.ask || wanted.count == 0) return;
  wanted.terms = std::make_shared<RunTerms>(std::move(terms));
  asks_.emplace(wanted.ask.emplace(AskId{++last_ask_}), entry);
}

void AskTable::set_place(Wanted& wanted, wire::AskRow::Reader row) {
  places_ -= wanted.places.erase(row.getPlace());
  if (row.getCount() <= 0) return;
  wanted.places.emplace(view(row.getPlace()), Place{row.getCount(), row.getRelaxLocality()});
  ++places_;
}

void AskTable::lower_place(Wanted& wanted, std::string_view place) {
  const auto entry = wanted.places.find(place);
  if (entry == wanted.places.end() || --entry->second.count > 0) return;
  wanted.places.erase(entry);
  --places_;
}

void AskTable::retire(Wanted& wanted) {
  if (const auto ask = std::exchange(wanted.ask, std::nullopt)) {
    retired_.push_back(static_cast<uint32_t>(*ask));
    asks_.erase(*ask);
  }
  wanted.terms.reset();
  wanted.grants_seen = 0;
}

// Retires an ask that has nothing outstanding. That alone triggers no message to the scheduler; it
// goes with the next demand.
void AskTable::tidy(Entry entry) {
  Wanted& wanted = entry->second;
  if (wanted.count != 0 || !wanted.undelivered.empty()) return;
  retire(wanted);
  if (wanted.places.empty()) kinds_.erase(entry);
}

std::shared_ptr<const RunTerms> AskTable::take_grant(wire::Grant::Reader grant) {
  const auto ask = asks_.find(AskId{grant.getAsk()});
  if (ask == asks_.end()) return nullptr;
  Wanted& wanted = ask->second->second;
  ++wanted.grants_seen;
  if (wanted.count == 0) return nullptr;
  --wanted.count;
  lower_place(wanted, host_of(view(grant.getNode())));
  lower_place(wanted, view(grant.getRack()));
  wanted.undelivered.push_back({grant.getContainer()});
  with_undelivered_.insert(ask->first);
  return wanted.terms;
}

void AskTable::take_back(ContainerId id, AskId ask) {
  const auto entry = asks_.find(ask);
  if (entry == asks_.end() || std::erase(entry->second->second.undelivered, id) == 0) return;
  ++entry->second->second.count;
  changed_.insert(ask);
}

void AskTable::count_eviction(int32_t priority) {
  if (++evictions_[priority] != kEvictionsBeforeGuarantee) return;
  for (const auto& [id, entry] : asks_) {
    if (entry->first.priority == priority) changed_.insert(id);
  }
}

std::vector<ContainerId> AskTable::deliver() {
  std::vector<ContainerId> delivered;
  for (const AskId ask : std::exchange(with_undelivered_, {})) {
    const auto entry = asks_.find(ask);
    if (entry == asks_.end()) continue;
    std::ranges::copy(std::exchange(entry->second->second.undelivered, {}),
                      std::back_inserter(delivered));
    tidy(entry->second);
  }
  std::ranges::sort(delivered);
  return delivered;
}

void AskTable::write_demand(const ResourceTypes& types, bool snapshot, wire::Demand::Builder out) {
  if (snapshot) {
    retired_.clear();
    for (const auto& [id, entry] : asks_) {
      entry->second.grants_seen = 0;
      changed_.insert(id);
    }
  }
  std::erase_if(changed_, [this](AskId ask) { return !asks_.contains(ask); });
  fill_list(out.initAsks(changed_.size()), changed_,
            [&](AskId id, auto ask) { write_ask(id, asks_.at(id), types, ask); });
  out.setRetiredAsks(kj::arrayPtr(std::as_const(retired_).data(), retired_.size()));
  changed_.clear();
  retired_.clear();
}

void AskTable::write_ask(AskId id, Entry entry, const ResourceTypes& types,
                         wire::Demand::Ask::Builder out) const {
  const Wanted& wanted = entry->second;
  std::array<std::vector<std::string>, 2> names;
  std::array<std::vector<int64_t>, 2> counts;
  for (const auto& [name, place] : wanted.places) {
    const bool rack = name.starts_with('/');
    // Skip racks with relaxLocality off: that is how a master says "only these hosts".
    if (rack && !place.allowed) continue;
    names[rack ? 1 : 0].push_back(name);
    counts[rack ? 1 : 0].push_back(place.count);
  }
  const bool nowhere = wanted.strict && names[0].empty() && names[1].empty();
  out.setId(static_cast<uint32_t>(id));
  out.setSize(dense_wire(types.dense_of_declared(wanted.terms->size)));
  for (const auto& [type, amount] : entry->first.size) {
    if (type == kMemoryName) out.getUnrounded().setMemoryMb(amount);
    if (type == kVcoresName) out.getUnrounded().setVcores(amount);
  }
  out.setLabel(wanted.terms->label);
  out.setPriority(wanted.terms->priority);
  out.setCount(nowhere ? 0 : wanted.count);
  out.setGrantsSeen(wanted.grants_seen);
  const auto evictions = evictions_.find(wanted.terms->priority);
  const bool evicted_enough =
      evictions != evictions_.end() && evictions->second >= kEvictionsBeforeGuarantee;
  out.setNeedsGuarantee(!wanted.terms->asked_as_opportunistic &&
                        (wanted.needs_guarantee || !survives_eviction_ || evicted_enough));
  out.setAskedAt(to_micros(wanted.since));
  out.setStrictLocality(wanted.strict && !nowhere);
  to_wire(names[0], out.initHosts(names[0].size()));
  to_wire(names[1], out.initRacks(names[1].size()));
  out.setHostCounts(kj::arrayPtr(std::as_const(counts[0]).data(), counts[0].size()));
  out.setRackCounts(kj::arrayPtr(std::as_const(counts[1]).data(), counts[1].size()));
}

Resources AskTable::pending(const ResourceTypes& types) const {
  Resources total;
  for (const auto& [id, entry] : asks_) {
    const Resources size = types.dense_of_declared(entry->second.terms->size);
    for (size_t type = 0; type < types.size(); ++type) {
      const __int128_t sum = total[type] + __int128_t{size[type]} * entry->second.count;
      total[type] = static_cast<int64_t>(std::min<__int128_t>(sum, INT64_MAX));
    }
  }
  return total;
}

}  // namespace heddle
