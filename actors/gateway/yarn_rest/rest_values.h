#pragma once

#include <span>

#include "actors/gateway/reports/report_fields.h"
#include "actors/net/http/json_writer.h"
#include "actors/net/rpc/records.h"
#include "messages/node_states.h"
#include "policies/model/resource_types.h"

// Values that several routes of YARN's REST API share.
namespace heddle {

// YARN's ResourceInfo.
void write_resources(JsonWriter& json, std::string_view key, const Resources& resources,
                     const ResourceTypes& types);

using hadoop::to_millis;
// 0 if `whole` is.
double percent_of(int64_t part, int64_t whole);

// The word as `known` spells it, whatever its case. Throws WebRefusal.
std::string one_of(std::span<const char* const> known, const std::string& word,
                   std::string_view parameter, std::string_view java_class = {});

}  // namespace heddle
