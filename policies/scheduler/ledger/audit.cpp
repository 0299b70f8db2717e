#include "policies/scheduler/ledger/audit.h"

#include <fmt/format.h>

namespace heddle::engine {
namespace {

struct Recount {
  int64_t containers = 0;
  int64_t pending_containers = 0;
  int64_t pending_masters = 0;
  Resources used;
  Resources pending;
  Resources reserved;
  Resources claimed;
  Resources leaving;
  Resources masters;
  Resources masters_cleared;

  void add(const Allocation& container) {
    ++containers;
    used += container.size();
    if (container.master) masters += container.size();
    if (container.fate != Allocation::Fate::running) leaving += container.size();
  }
  void add(const Recount& other) {
    containers += other.containers;
    pending_containers += other.pending_containers;
    pending_masters += other.pending_masters;
    used += other.used;
    pending += other.pending;
    reserved += other.reserved;
    claimed += other.claimed;
    leaving += other.leaving;
    masters += other.masters;
    masters_cleared += other.masters_cleared;
  }
  void add(const Demand& demand) {
    const Resources& size = demand.ask.size;
    pending_containers += demand.ask.count;
    pending += size * demand.ask.count;
    if (demand.ask.master) pending_masters += demand.ask.count;
    if (demand.master_cleared) masters_cleared += size * demand.ask.count;
    for (const Reservation* reservation : demand.reservations) {
      reserved += size;
      if (reservation->grounds) claimed += size;
    }
  }
};

class Auditor {
 public:
  explicit Auditor(const Cluster& cluster) : cluster_(cluster) {}

  std::vector<std::string> run() && {
    // Children come after their parents, and must be counted first.
    for (auto queue = cluster_.queues.rbegin(); queue != cluster_.queues.rend(); ++queue) {
      check_queue(**queue);
    }
    for (const auto& partition : cluster_.partitions) check_partition(*partition);
    holder_ = "the cluster";
    expect("containers on nodes", containers_on_nodes_, std::ssize(cluster_.containers));
    expect("containers of applications", containers_of_applications_,
           std::ssize(cluster_.containers));
    expect("applications in queues", applications_in_queues_, std::ssize(cluster_.applications));
    expect("reservations of asks", reservations_of_asks_, std::ssize(cluster_.reservations));
    return std::move(findings_);
  }

 private:
  Recount take_recount(const Account& account) {
    const auto entry = recounts_.extract(&account);
    return entry ? entry.mapped() : Recount{};
  }

  void expect(std::string_view total, int64_t recorded, int64_t counted) {
    if (recorded == counted) return;
    findings_.push_back(fmt::format("{} has {} recorded as {}, but a recount gives {}.", holder_,
                                    total, recorded, counted));
  }
  void expect(std::string_view total, const Resources& recorded, const Resources& counted) {
    if (recorded == counted) return;
    for (size_t type = 0; type < cluster_.plan->types.size(); ++type) {
      expect(fmt::format("{} {}", total, cluster_.plan->types.name(type)), recorded[type],
             counted[type]);
    }
  }

  // Also counts it toward its parent.
  void check_account(const Account& account, const Recount& counted) {
    expect("containers", account.containers, counted.containers);
    expect("pending containers", account.pending_containers, counted.pending_containers);
    expect("used", account.used, counted.used);
    expect("reserved", account.reserved, counted.reserved);
    expect("claimed", account.claimed, counted.claimed);
    expect("victims'", account.leaving, counted.leaving);
    expect("masters'", account.masters, counted.masters);
    if (account.parent == nullptr) return;
    if (account.wanted() == 0 && (account.contenders.wanted() & account.allowed) != 0) {
      findings_.push_back(fmt::format("{} wants room but is missing from the order.", holder_));
    }
    recounts_[account.parent].add(counted);
  }

  void check_application(const Application& application) {
    holder_ = to_string(application.spec.id);
    int64_t containers = 0;
    application.accounts.for_each([&](const Account& account) {
      Recount counted;
      for (const Allocation* container : application.containers) {
        if (container->account == &account) counted.add(*container);
      }
      for (const auto& [id, demand] : application.demands) {
        if (demand->bid().account == &account) counted.add(*demand);
      }
      check_account(account, counted);
      containers += counted.containers;
    });
    expect("listed containers", std::ssize(application.containers), containers);
    containers_of_applications_ += containers;
    for (const auto& [id, demand] : application.demands) {
      int64_t waiting = 0;
      for (const AskBatch& batch : demand->batches) waiting += batch.count;
      expect("waiting containers", waiting, demand->ask.count);
      reservations_of_asks_ += std::ssize(demand->reservations);
    }
  }

  void check_queue(const Queue& queue) {
    const QueueSpec& spec = cluster_.spec(queue);
    int64_t running = 0;
    for (const size_t child : spec.children) running += cluster_.queues[child]->turnstile.running;
    for (const auto& [seniority, application] : queue.applications) {
      check_application(*application);
      running += application->phase == Application::Phase::running ? 1 : 0;
      ++applications_in_queues_;
    }
    for (const auto& [name, tenant] : queue.tenants) {
      holder_ = fmt::format("User {} in {}", name, spec.path);
      tenant.accounts.for_each([&](const TenantAccount& account) {
        const Recount counted = take_recount(account);
        check_account(account, counted);
        expect("admitted masters'", account.masters_cleared, counted.masters_cleared);
      });
    }
    holder_ = spec.path;
    expect("running applications", queue.turnstile.running, running);
    queue.accounts.for_each([&](const QueueAccount& account) {
      const Recount counted = take_recount(account);
      check_account(account, counted);
      expect("pending", account.pending, counted.pending);
      expect("admitted masters'", account.masters_cleared, counted.masters_cleared);
      expect("pending masters", account.pending_masters, counted.pending_masters);
      if (queue.limits_users && account.lane->kind == LaneKind::guaranteed) check_users(account);
    });
  }

  void check_users(const QueueAccount& leaf) {
    int64_t active_users = 0;
    Resources active_use;
    for (const auto& [name, tenant] : leaf.queue->tenants) {
      const TenantAccount* user = tenant.accounts.find(*leaf.lane);
      if (user == nullptr || user->ready_asks == 0) continue;
      ++active_users;
      active_use += user->committed();
    }
    expect("active users", leaf.active_users, active_users);
    expect("active users'", leaf.active_use, active_use);
  }

  void check_node(const Node& node) {
    holder_ = "Node " + node.spec.name;
    Recount guaranteed;
    Recount opportunistic;
    int64_t expected_memory_mb = 0;
    for (const Allocation* container : node.containers) {
      (container->execution == ExecutionType::guaranteed ? guaranteed : opportunistic)
          .add(*container);
      expected_memory_mb += container->expected_memory_mb;
    }
    Resources reserved;
    Resources claimed;
    for (const Reservation* reservation : node.reservations) {
      reserved += reservation->demand->ask.size;
      if (reservation->grounds) claimed += reservation->demand->ask.size;
    }
    expect("claimed", node.claimed, claimed);
    expect("free", node.free, node.spec.capacity - guaranteed.used - reserved);
    expect("reserved", node.reserved, reserved);
    expect("opportunistic", node.opportunistic, opportunistic.used);
    expect("opportunistic containers", node.opportunistic_containers, opportunistic.containers);
    expect("masters'", node.masters, guaranteed.masters + opportunistic.masters);
    expect("victims'", node.leaving, guaranteed.leaving);
    expect("memory in use", node.expected_memory_mb, expected_memory_mb);
    containers_on_nodes_ += std::ssize(node.containers);
  }

  void check_partition(const Partition& partition) {
    Resources size;
    Resources unreported;
    Resources closed;
    int64_t nodes_with_masters = 0;
    for (const Node* node : partition.nodes) {
      if (node == nullptr) continue;
      check_node(*node);
      size += node->spec.capacity;
      nodes_with_masters += node->masters.is_zero() ? 0 : 1;
      if (!node->spec.reported) {
        unreported += max_each(node->unallocated(), {});
      } else if (!node->spec.takes_work) {
        closed += max_each(node->spec.capacity - node->masters, {});
      }
    }
    holder_ = fmt::format("Partition \"{}\"", partition.label);
    expect("total", partition.size, size);
    expect("unreported", partition.unreported, unreported);
    expect("closed", partition.closed, closed);
    expect("nodes with masters", partition.nodes_with_masters, nodes_with_masters);
  }

  const Cluster& cluster_;
  absl::flat_hash_map<const Account*, Recount> recounts_;
  std::string holder_;
  std::vector<std::string> findings_;
  int64_t containers_on_nodes_ = 0;
  int64_t containers_of_applications_ = 0;
  int64_t applications_in_queues_ = 0;
  int64_t reservations_of_asks_ = 0;
};

}  // namespace

std::vector<std::string> audit(const Cluster& cluster) { return Auditor(cluster).run(); }

}  // namespace heddle::engine
