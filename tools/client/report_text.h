#pragma once

#include <string>

#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/reports/report_json.h"
#include "policies/model/time.h"
#include "tools/cli/json_output.h"

// How reports spell their values, for people and in JSON.
namespace heddle {

// "512m", "4g", "1.5t"
std::string size_text(int64_t mebibytes);
// "4g 2c", then "yarn.io/gpu=1" for each other type that it has; "-" for nothing.
std::string amounts_text(Amounts amounts);
// "42s", "3m07s", "2h05m", "3d04h"
std::string span_text(Duration span);
// Local time, to the second; "-" for 0.
std::string time_text(int64_t micros);
// Up to `until_micros`, or to now if that is 0; "-" if `since_micros` is 0.
std::string elapsed_text(int64_t since_micros, int64_t until_micros = 0);

Json amounts_json(Amounts amounts);
// Milliseconds since the Unix epoch, as in YARN; null for 0.
Json time_json(int64_t micros);

void print_json(ReportJson& report);

}  // namespace heddle
