#include "tools/client/report_text.h"

#include <fmt/chrono.h>

#include <nlohmann/json.hpp>

#include "actors/runtime/wire_values.h"

namespace heddle {

std::string size_text(int64_t mebibytes) {
  constexpr std::string_view kUnits = "mgtpe";
  auto amount = static_cast<double>(mebibytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:g}{}", std::round(amount * 100) / 100, kUnits[unit]);
}

std::string amounts_text(Amounts amounts) {
  const NamedResources resources = from_wire(amounts);
  if (std::ranges::all_of(resources, [](const auto& each) { return each.amount == 0; })) return "-";
  std::string text = fmt::format("{} {}c", size_text(amount_of(resources, kMemoryName)),
                                 amount_of(resources, kVcoresName));
  for (const auto& [type, amount] : resources) {
    if (type != kMemoryName && type != kVcoresName && amount != 0) {
      text += fmt::format(" {}={}", type, amount);
    }
  }
  return text;
}

std::string span_text(Duration span) {
  const int64_t seconds = std::max<int64_t>(0, span / std::chrono::seconds(1));
  const int64_t minutes = seconds / 60;
  const int64_t hours = minutes / 60;
  if (minutes == 0) return fmt::format("{}s", seconds);
  if (hours == 0) return fmt::format("{}m{:02}s", minutes, seconds % 60);
  if (hours < 24) return fmt::format("{}h{:02}m", hours, minutes % 60);
  return fmt::format("{}d{:02}h", hours / 24, hours % 24);
}

std::string time_text(int64_t micros) {
  if (micros == 0) return "-";
  return fmt::format("{:%F %T}", fmt::localtime(static_cast<std::time_t>(micros / 1'000'000)));
}

std::string elapsed_text(int64_t since_micros, int64_t until_micros) {
  if (since_micros == 0) return "-";
  const Time until = until_micros != 0
                         ? time_from_micros(until_micros)
                         : std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
  return span_text(until - time_from_micros(since_micros));
}

Json amounts_json(Amounts amounts) { return resources_json(from_wire(amounts)); }

Json time_json(int64_t micros) { return micros == 0 ? Json() : Json(micros / 1000); }

void print_json(ReportJson& report) { print_json(Json::parse(report.finish())); }

}  // namespace heddle
