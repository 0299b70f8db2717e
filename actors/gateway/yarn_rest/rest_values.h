#pragma once

#include <span>

#include "actors/net/http/json_writer.h"
#include "actors/net/rpc/records.h"
#include "messages/node_states.h"
#include "policies/model/resource_types.h"

// Values that several routes of YARN's REST API share.
namespace heddle {

using Amounts = capnp::List<wire::Amount>::Reader;

// YARN's ResourceInfo.
void write_resources(JsonWriter& json, std::string_view key, const Resources& resources,
                     const ResourceTypes& types);

using hadoop::to_millis;
// 0 if `whole` is.
double percent_of(int64_t part, int64_t whole);

// Where a node's web address shows a container's logs.
std::string logs_url(std::string_view node_http_address, const std::string& container,
                     std::string_view user);

// The word as `known` spells it, whatever its case. Throws WebRefusal.
std::string one_of(std::span<const char* const> known, const std::string& word,
                   std::string_view parameter, std::string_view java_class = {});

}  // namespace heddle
