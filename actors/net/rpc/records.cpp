#include "actors/net/rpc/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "actors/net/rpc/remote_error.h"
#include "messages/message.h"
#include "policies/model/input_error.h"
#include "policies/model/resource_text.h"

namespace heddle::hadoop {
namespace {

int64_t in_declared_unit(const pb::Amount& amount, const ResourceTypes& types) {
  const auto type = types.find(amount.type());
  if (!type || amount.value() <= 0 || amount.unit() == types.unit(*type)) return amount.value();
  if (!is_resource_unit(amount.unit())) {
    refuse(errors::kInvalidResourceRequest,
           fmt::format("the unit of {} is not one of Hadoop's, such as Mi or G", amount.type()));
  }
  try {
    return parse_amount(fmt::format("{}{}", amount.value(), amount.unit()), types.unit(*type));
  } catch (const InputError& error) {
    refuse(errors::kInvalidResourceRequest, fmt::format("{}: {}", amount.type(), error.what()));
  }
}

// The list repeats memory and vcores, and Hadoop too believes the fields.
bool is_custom(const pb::Amount& amount) {
  return amount.value() != 0 && amount.type() != kMemoryName && amount.type() != kVcoresName;
}

void check_amount(std::string_view type, int64_t amount) {
  if (amount >= 0 && amount <= kMaxAmount) return;
  refuse(errors::kYarn,
         fmt::format("{} is {}; give an amount from 0 to {}", type, amount, kMaxAmount));
}

void start_resource(pb::Resource& out) {
  out.set_memory_mb(0);
  out.set_vcores(0);
}

void add_amount(std::string_view name, int64_t value, const ResourceTypes& types,
                pb::Resource& out) {
  if (name == kMemoryName) {
    out.set_memory_mb(value);
  } else if (name == kVcoresName) {
    out.set_vcores(static_cast<int32_t>(std::min<int64_t>(value, INT32_MAX)));
  } else if (value != 0) {
    const auto type = types.find(name);
    pb::Amount& amount = *out.add_amounts();
    amount.set_type(std::string(name));
    amount.set_value(value);
    amount.set_unit(type ? types.unit(*type) : "");
    amount.set_kind(0);
  }
}

}  // namespace

ApplicationId from_proto(const pb::ApplicationId& id) {
  return {static_cast<uint64_t>(id.cluster_timestamp()), static_cast<uint32_t>(id.sequence())};
}

void to_proto(ApplicationId id, pb::ApplicationId& out) {
  out.set_cluster_timestamp(static_cast<int64_t>(id.cluster_timestamp));
  out.set_sequence(static_cast<int32_t>(id.sequence));
}

void to_proto(ApplicationId application, uint32_t attempt, pb::AttemptId& out) {
  to_proto(application, *out.mutable_application());
  out.set_number(static_cast<int32_t>(attempt));
}

void to_proto(ApplicationId application, uint32_t attempt, uint64_t container,
              pb::ContainerId& out) {
  to_proto(application, attempt, *out.mutable_attempt());
  out.set_id(static_cast<int64_t>(container));
}

std::string name_of(const pb::AttemptId& id) {
  return attempt_name(from_proto(id.application()), id.number());
}

std::string name_of(const pb::ContainerId& id) {
  return container_name(from_proto(id.attempt().application()), {static_cast<uint64_t>(id.id())},
                        id.attempt().number());
}

std::string name_of(const pb::NodeId& id) { return fmt::format("{}:{}", id.host(), id.port()); }

void to_proto(std::string_view node, pb::NodeId& out) {
  const size_t colon = node.rfind(':');
  int port = 0;
  if (colon != node.npos) std::from_chars(node.data() + colon + 1, node.data() + node.size(), port);
  out.mutable_host()->assign(node.substr(0, colon));
  out.set_port(port);
}

wire::ExecutionType from_proto(pb::ExecutionType type) {
  return type == pb::OPPORTUNISTIC ? wire::ExecutionType::OPPORTUNISTIC
                                   : wire::ExecutionType::GUARANTEED;
}

pb::ExecutionType to_proto(wire::ExecutionType type) {
  return type == wire::ExecutionType::OPPORTUNISTIC ? pb::OPPORTUNISTIC : pb::GUARANTEED;
}

NamedResources from_proto(const pb::Resource& resource, const ResourceTypes& types) {
  NamedResources named{{std::string(kMemoryName), resource.memory_mb()},
                       {std::string(kVcoresName), resource.vcores()}};
  for (const pb::Amount& amount : resource.amounts()) {
    if (is_custom(amount)) named.push_back({amount.type(), in_declared_unit(amount, types)});
  }
  return named;
}

NamedResources checked_from_proto(const pb::Resource& resource, const ResourceTypes& types) {
  NamedResources amounts = from_proto(resource, types);
  for (const auto& [type, amount] : amounts) check_amount(type, amount);
  return amounts;
}

Resources dense_from_proto(const pb::Resource& resource, const ResourceTypes& types) {
  if (std::ranges::any_of(resource.amounts(), is_custom))
    return types.dense_of_declared(checked_from_proto(resource, types));
  check_amount(kMemoryName, resource.memory_mb());
  check_amount(kVcoresName, resource.vcores());
  return {resource.memory_mb(), resource.vcores()};
}

void to_proto(const Resources& resources, const ResourceTypes& types, pb::Resource& out) {
  out.clear_amounts();
  for (size_t type = 0; type < types.size(); ++type)
    add_amount(types.name(type), resources[type], types, out);
}

void to_proto(const NamedResources& resources, const ResourceTypes& types, pb::Resource& out) {
  start_resource(out);
  for (const NamedAmount& amount : resources) add_amount(amount.type, amount.amount, types, out);
}

void to_proto(capnp::List<wire::Amount>::Reader amounts, const ResourceTypes& types,
              pb::Resource& out) {
  start_resource(out);
  for (const auto amount : amounts) {
    add_amount(view(amount.getType()), amount.getAmount(), types, out);
  }
}

}  // namespace heddle::hadoop
