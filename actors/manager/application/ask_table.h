#pragma once

#include <functional>
#include <map>
#include <set>

#include "actors/manager/application/application_state.h"

namespace heddle {

// What a master wants. It speaks in rows, of which one kind of container has a total and one for
// each preferred host and rack; the scheduler hears one ask for each kind.
//
// A row cannot count the grants that its master has yet to be told of, so those are subtracted.
class AskTable {
 public:
  static constexpr size_t kMostRows = 200'000;

  // Otherwise only the rows that ask for opportunistic containers may get one.
  explicit AskTable(bool survives_eviction) : survives_eviction_(survives_eviction) {}

  // The terms that a row's containers would be granted on. Throws if it cannot be served.
  using Settle = std::function<RunTerms(wire::AskRow::Reader)>;

  // Changes nothing if it throws. Returns the undelivered containers that are no longer wanted.
  std::vector<ContainerId> apply(capnp::List<wire::AskRow>::Reader rows, const Settle& settle,
                                 Time now);

  // Null if no such container is wanted.
  std::shared_ptr<const RunTerms> take_grant(wire::Grant::Reader grant);
  // If the container was still to be delivered, another is wanted in its place.
  void take_back(ContainerId id, AskId ask);
  // After two evictions at one priority, its asks wait for a guarantee, as a task's would.
  void count_eviction(int32_t priority);
  // In order of their ids.
  std::vector<ContainerId> deliver();

  bool has_changes() const { return !changed_.empty(); }
  void write_demand(const ResourceTypes& types, bool snapshot, wire::Demand::Builder out);
  Resources pending(const ResourceTypes& types) const;

 private:
  struct Kind {
    int32_t priority;
    int64_t request_id;
    wire::ExecutionType execution;
    std::vector<std::pair<std::string, int64_t>> size;  // As asked, less the types at 0.

    static Kind of(wire::AskRow::Reader row);
    auto operator<=>(const Kind&) const = default;
  };
  struct Place {
    int64_t count = 0;
    bool allowed = true;
  };
  struct Wanted {
    std::optional<AskId> ask;  // While the scheduler may know of it.
    std::shared_ptr<const RunTerms> terms;
    int64_t count = 0;
    int64_t grants_seen = 0;
    bool needs_guarantee = false;
    bool strict = false;
    Time since{};
    std::map<std::string, Place, std::less<>> places;
    std::vector<ContainerId> undelivered;
  };
  using Entry = std::map<Kind, Wanted>::iterator;

  void set_total(Entry entry, wire::AskRow::Reader row, RunTerms terms, Time now,
                 std::vector<ContainerId>& unwanted);
  void set_place(Wanted& wanted, wire::AskRow::Reader row);
  void lower_place(Wanted& wanted, std::string_view place);
  void retire(Wanted& wanted);
  void tidy(Entry entry);
  void write_ask(AskId id, Entry entry, const ResourceTypes& types,
                 wire::Demand::Ask::Builder out) const;

  bool survives_eviction_;
  std::map<Kind, Wanted> kinds_;
  std::map<AskId, Entry> asks_;
  size_t places_ = 0;
  uint32_t last_ask_ = 0;
  std::set<AskId> changed_;
  std::set<AskId> with_undelivered_;
  std::vector<uint32_t> retired_;
  std::map<int32_t, int64_t> evictions_;  // By priority.
};

}  // namespace heddle
