#include "tests/actors/simulation/chaos/unserved_asks.h"

#include <fmt/core.h>

#include "actors/runtime/wire_values.h"

namespace heddle {
namespace {

bool some_machine_has_room(SimulatedCluster& cluster, int64_t memory_mb, int64_t vcores) {
  for (size_t node = 0; node < cluster.nodes().size(); ++node) {
    int64_t free_mb = amount_of(cluster.nodes()[node].capacity, kMemoryName);
    int64_t free_vcores = amount_of(cluster.nodes()[node].capacity, kVcoresName);
    for (const auto& [id, record] : cluster.machine(node).records().containers) {
      if (record.finished() || record.opportunistic()) continue;
      free_mb -= record.size()[kMemory];
      free_vcores -= record.size()[kVcores];
    }
    if (free_mb >= memory_mb && free_vcores >= vcores) return true;
  }
  return false;
}

bool has_reservations(wire::QueueReport::Reader root) {
  return amount_of(from_wire(root.getPartitions()[0].getReserved()), kMemoryName) > 0;
}

}  // namespace

std::optional<std::string> find_unserved_ask(SimulatedCluster& cluster, ApplicationId id,
                                             int64_t memory_mb, int64_t vcores) {
  const auto ask = [&](auto fill) {
    return cluster.call_and_wait("auditor", Message::make<wire::Request>(fill));
  };
  const Message status = ask([&](auto out) { to_wire(id, out.initStatus().initApplication()); });
  if (!status) return fmt::format("{} gives no status", to_string(id));
  if (status.as<wire::Reply>().getApplication().getTasksWaiting() == 0) return std::nullopt;
  const Message why = ask([&](auto out) { to_wire(id, out.initWhy()); });
  const Message queues = ask([](auto out) { out.setQueues(); });
  if (!why || !queues) return fmt::format("nothing says why {} waits", to_string(id));
  const bool room = some_machine_has_room(cluster, memory_mb, vcores) &&
                    !has_reservations(queues.as<wire::Reply>().getQueues()[0]);
  std::string excuses;
  for (const auto reason : why.as<wire::Reply>().getReasons()) {
    const std::string_view code = view(reason.getCode());
    if (code.ends_with("_limit") || code == "queue_maximum" || code == "reserved") return {};
    if (code == "node_avoided") return {};
    if (!room && (code == "cluster_full" || code == "preempting")) return {};
    excuses += fmt::format(" {}: {}", code, view(reason.getMessage()));
  }
  return fmt::format("{} has waiting tasks that could be served.{}", to_string(id), excuses);
}

}  // namespace heddle
