#pragma once

#include <capnp/schema.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "messages/public/client.capnp.h"
#include "policies/model/ids.h"
#include "policies/model/resource_types.h"

// Reports are defined in messages/public/client.capnp. These are the values that follow from their
// fields, for every way of showing them: the command, /api/v1, and YARN's RPC and REST.
namespace heddle {

using Amounts = capnp::List<wire::Amount>::Reader;

std::vector<std::string> names_in_capitals(capnp::EnumSchema states);

// The schema's names, which are YARN's, by number: "RUNNING".
template <class State>
std::span<const std::string> state_names() {
  static const std::vector<std::string> kNames = names_in_capitals(capnp::Schema::from<State>());
  return kNames;
}

template <class State>
std::string state_name(State state) {
  const auto number = static_cast<size_t>(state);
  // A newer manager may know more states.
  return number < state_names<State>().size() ? state_names<State>()[number] : "UNKNOWN";
}

// Leaves undeclared types out. Unlike ResourceTypes::dense(), it takes totals of any size.
Resources dense_amounts(const ResourceTypes& types, Amounts amounts);

// A job of tasks has no attempts, and its containers' ids say 1.
inline uint32_t attempt_of(wire::ContainerReport::Reader container) {
  return std::max(container.getAttempt(), 1U);
}
inline bool is_complete(wire::ContainerReport::Reader container) {
  return container.getState() == wire::ContainerState::COMPLETE;
}
std::string name_of(ApplicationId application, wire::ContainerReport::Reader container);
// The name of its master's container; empty if it has none.
std::string master_name(ApplicationId application, wire::AttemptReport::Reader attempt);

}  // namespace heddle
