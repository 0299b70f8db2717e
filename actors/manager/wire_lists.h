#pragma once

#include <ranges>

#include "actors/runtime/wire_values.h"
#include "messages/store/records.capnp.h"
#include "policies/model/scheduling.h"

namespace heddle {

// Calls write(item, element) for each item; `list` has the size of `items`.
template <class List, class Items, class Write>
void fill_list(List list, const Items& items, Write write) {
  unsigned position = 0;
  for (const auto& item : items) write(item, list[position++]);
}

template <class Ids>
void fill_ids(capnp::List<uint64_t>::Builder list, const Ids& ids) {
  unsigned position = 0;
  for (const ContainerId id : ids) list.set(position++, id.value);
}

// Copies the body of each message.
template <class Body, class Messages>
void fill_bodies(typename capnp::List<Body>::Builder list, const Messages& messages) {
  unsigned position = 0;
  for (const Message& message : messages) list.setWithCaveats(position++, message.as<Body>());
}

// Custom types at the end are left out if their amounts are 0.
inline kj::ArrayPtr<const int64_t> dense_wire(const Resources& resources) {
  size_t types = kMaxResourceTypes;
  while (types > kVcores + 1 && resources[types - 1] == 0) --types;
  return {resources.amounts.data(), types};
}

inline Resources from_wire(capnp::List<int64_t>::Reader amounts) {
  Resources resources;
  for (unsigned type = 0; type < amounts.size(); ++type) resources[type] = amounts[type];
  return resources;
}

inline ExecutionType from_wire(wire::ExecutionType type) {
  return type == wire::ExecutionType::OPPORTUNISTIC ? ExecutionType::opportunistic
                                                    : ExecutionType::guaranteed;
}

inline wire::ExecutionType to_wire(ExecutionType type) {
  return type == ExecutionType::opportunistic ? wire::ExecutionType::OPPORTUNISTIC
                                              : wire::ExecutionType::GUARANTEED;
}

inline std::optional<NodeKind> from_wire(wire::NodeKind kind) {
  if (kind == wire::NodeKind::ANY) return std::nullopt;
  return kind == wire::NodeKind::STOCK ? NodeKind::stock : NodeKind::agent;
}

inline void write_unrounded(const NamedResources& asked, wire::UnroundedSize::Builder out) {
  out.setMemoryMb(amount_of(asked, kMemoryName));
  out.setVcores(amount_of(asked, kVcoresName));
}

}  // namespace heddle
