#pragma once

#include <string>
#include <string_view>

#include "messages/hadoop/launch.pb.h"
#include "messages/hadoop/records.pb.h"
#include "messages/public/values.capnp.h"
#include "policies/model/ids.h"
#include "policies/model/resource_types.h"

// Carries values between Hadoop's records and Heddle's. See also actors/runtime/wire_values.h.
namespace heddle::hadoop {

ApplicationId from_proto(const pb::ApplicationId& id);
void to_proto(ApplicationId id, pb::ApplicationId& out);
void to_proto(ApplicationId application, uint32_t attempt, pb::AttemptId& out);
void to_proto(ApplicationId application, uint32_t attempt, uint64_t container,
              pb::ContainerId& out);
// As Hadoop spells them.
std::string name_of(const pb::AttemptId& id);
std::string name_of(const pb::ContainerId& id);

// A node's name is "host:port".
std::string name_of(const pb::NodeId& id);
void to_proto(std::string_view node, pb::NodeId& out);

wire::ExecutionType from_proto(pb::ExecutionType type);
pb::ExecutionType to_proto(wire::ExecutionType type);
// Both list the commands in one order, and Hadoop counts from 1.
inline wire::SignalCommand from_proto(pb::ContainerSignal::Command command) {
  return static_cast<wire::SignalCommand>(command - 1);
}
inline pb::ContainerSignal::Command to_proto(wire::SignalCommand command) {
  return static_cast<pb::ContainerSignal::Command>(static_cast<int>(command) + 1);
}

// Memory, vcores, and any other type with an amount, each in its declared unit. An undeclared type
// is passed on unchanged, for whoever checks the ask to refuse. Refuses the call if a unit is
// unknown or an amount overflows.
NamedResources from_proto(const pb::Resource& resource, const ResourceTypes& types);
// The same by position, without undeclared types. Refuses the call for an amount out of range.
Resources dense_from_proto(const pb::Resource& resource, const ResourceTypes& types);
// Refuses the call unless every amount is from 0 to kMaxAmount.
NamedResources checked_from_proto(const pb::Resource& resource, const ResourceTypes& types);
// `out` may hold an earlier value.
void to_proto(const Resources& resources, const ResourceTypes& types, pb::Resource& out);
void to_proto(const NamedResources& resources, const ResourceTypes& types, pb::Resource& out);
void to_proto(capnp::List<wire::Amount>::Reader amounts, const ResourceTypes& types,
              pb::Resource& out);

// Heddle's times are in microseconds, and Hadoop's in milliseconds.
inline int64_t to_millis(int64_t micros) { return micros / 1000; }

inline capnp::Text::Reader as_text(const std::string& text) { return {text.c_str(), text.size()}; }
inline capnp::Data::Reader as_data(std::string_view bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.data()), bytes.size()};
}
inline std::string bytes_of(capnp::Data::Reader data) {
  return {data.asChars().begin(), data.size()};
}

}  // namespace heddle::hadoop
