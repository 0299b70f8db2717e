#pragma once

#include <functional>
#include <map>
#include <set>

#include "actors/manager/application/application_state.h"

namespace heddle {

// A master's outstanding requests. YARN's protocol sends rows: for each kind of container, a total
// and one row per preferred host and rack. The scheduler gets one ask per kind.
//
// A master's counts do not allow for grants that it has not received yet, so those are subtracted.
class AskTable {
 public:
  static constexpr size_t kMostRows = 200'000;

  // Unless `survives_eviction`, only rows that ask for opportunistic containers may get them.
  explicit AskTable(bool survives_eviction) : survives_eviction_(survives_eviction) {}

  // Validates a row, and returns the terms of its containers. Throws if the row cannot be served.
  using Settle = std::function<RunTerms(wire::AskRow::Reader)>;

  // Changes nothing if it throws. Returns the undelivered containers that are no longer wanted.
  std::vector<ContainerId> apply(capnp::List<wire::AskRow>::Reader rows, const Settle& settle,
                                 Time now);

  // Counts a grant against its ask, and returns its terms. Null if the master no longer wants it.
  std::shared_ptr<const RunTerms> take_grant(wire::Grant::Reader grant);
  // For a container that has ended: if the master never received it, asks for a replacement.
  void take_back(ContainerId id, AskId ask);
  // After two evictions at one priority, its asks take only guaranteed containers, as a task's do.
  void count_eviction(int32_t priority);
  // Returns the grants that the master has not received, sorted, and marks them as delivered.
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

  bool holds(wire::AskRow::Reader row) const;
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
