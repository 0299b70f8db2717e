#pragma once

#include <functional>
#include <string>
#include <vector>

#include "messages/internal/queries.capnp.h"
#include "messages/message.h"

// Questions for the metrics actor that YARN's RPC and its REST API share.
namespace heddle {

// Answered with a wire::Reply.
Message queues_request();

// These are answered with a wire::Findings.
Message nodes_query(const std::function<bool(wire::NodeState)>& is_wanted);
Message application_totals_query(const std::vector<std::string>& queues);

template <class State>
int64_t count_in(capnp::List<int64_t>::Reader by_state, State state) {
  return by_state[static_cast<unsigned>(state)];
}
int64_t sum_of(capnp::List<int64_t>::Reader by_state);

}  // namespace heddle
