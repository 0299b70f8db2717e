#include "actors/gateway/view_queries.h"

#include "actors/gateway/reports/report_fields.h"
#include "actors/runtime/wire_values.h"

namespace heddle {

Message queues_request() {
  return Message::make<wire::Request>([](auto request) { request.setQueues(); });
}

Message nodes_query(const std::function<bool(wire::NodeState)>& is_wanted) {
  std::vector<uint16_t> states;
  for (size_t state = 0; state < state_names<wire::NodeState>().size(); ++state) {
    if (is_wanted(static_cast<wire::NodeState>(state))) states.push_back(state);
  }
  return Message::make<wire::Query>([&](wire::Query::Builder query) {
    auto selection = query.initNodes();
    selection.setStates(kj::ArrayPtr<const uint16_t>(states.data(), states.size()));
    // A selection with no states would let every node through.
    selection.setLimit(states.empty() ? 0 : UINT32_MAX);
  });
}

Message application_totals_query(const std::vector<std::string>& queues) {
  return Message::make<wire::Query>([&](wire::Query::Builder query) {
    to_wire(queues, query.initApplicationTotals(queues.size()));
  });
}

int64_t sum_of(capnp::List<int64_t>::Reader by_state) {
  int64_t sum = 0;
  for (const int64_t count : by_state) sum += count;
  return sum;
}

}  // namespace heddle
