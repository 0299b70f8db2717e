#include "actors/gateway/yarn_rest/rest_values.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "actors/net/http/web_request.h"

namespace heddle {

void write_resources(JsonWriter& json, std::string_view key, const Resources& resources,
                     const ResourceTypes& types) {
  json.object(key).integer("memory", resources[kMemory]).integer("vCores", resources[kVcores]);
  json.object("resourceInformations").array("resourceInformation");
  for (size_t type = 0; type < types.size(); ++type) {
    // YARN gives these bounds whatever its configuration says.
    json.object().object("attributes").end();
    json.integer("maximumAllocation", INT64_MAX).integer("minimumAllocation", 0);
    json.text("name", types.name(type)).text("resourceType", "COUNTABLE");
    json.text("units", types.unit(type)).integer("value", resources[type]).end();
  }
  json.end().end().end();
}

double percent_of(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string one_of(std::span<const char* const> known, const std::string& word,
                   std::string_view parameter, std::string_view java_class) {
  for (const char* each : known) {
    if (absl::EqualsIgnoreCase(each, word)) return each;
  }
  throw WebRefusal{400,
                   fmt::format("{} is '{}'; give one of {}", parameter, word,
                               absl::StrJoin(known.begin(), known.end(), ", ")),
                   java_class};
}

}  // namespace heddle
