#include "actors/agent/gpus/gpu_report.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <initializer_list>

#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// The report's elements have no attributes and no entities, which spares the agent an XML library.
std::string_view text_at(std::string_view xml, std::initializer_list<const char*> path) {
  for (const char* name : path) {
    const std::string opening = fmt::format("<{}>", name);
    const size_t start = xml.find(opening);
    if (start == xml.npos) return {};
    xml.remove_prefix(start + opening.size());
    xml = xml.substr(0, xml.find(fmt::format("</{}>", name)));
  }
  return trimmed(xml);
}

// Without its unit. Nothing for "N/A".
std::optional<int64_t> number_at(std::string_view xml, std::initializer_list<const char*> path) {
  const std::string_view text = text_at(xml, path);
  return parse_integer(text.substr(0, text.find(' ')));
}

std::string fault_in(std::string_view gpu) {
  for (const char* sign : {"GPU is lost", "GPU requires reset"}) {
    if (gpu.find(sign) != gpu.npos) return fmt::format("its driver says \"{}\"", sign);
  }
  if (text_at(gpu, {"gpu_reset_status", "reset_required"}) == "Yes") return "it needs a reset";
  if (text_at(gpu, {"remapped_row_failure"}) == "Yes")
    return "a row of its memory cannot be remapped";
  // Those since the driver was loaded. The names differ between generations.
  const std::string_view errors = text_at(gpu, {"ecc_errors", "volatile"});
  if (number_at(errors, {"double_bit", "total"}) > 0 ||
      number_at(errors, {"dram_uncorrectable"}) > 0 ||
      number_at(errors, {"sram_uncorrectable"}) > 0 ||
      number_at(errors, {"sram_uncorrectable_parity"}) > 0 ||
      number_at(errors, {"sram_uncorrectable_secded"}) > 0) {
    return "its memory has had an error that could not be corrected";
  }
  return "";
}

}  // namespace

std::vector<Gpu> parse_gpu_report(std::string_view xml) {
  std::vector<Gpu> gpus;
  for (const auto piece : absl::StrSplit(absl::string_view(xml.data(), xml.size()), "<gpu ")) {
    std::string_view gpu(piece.data(), piece.size());
    const auto minor = number_at(gpu, {"minor_number"});
    if (!minor || *minor < 0) continue;
    const std::string_view uuid = text_at(gpu, {"uuid"});
    // A GPU's MIG devices come first, and have memory of their own.
    const std::string_view whole = gpu.substr(std::min(gpu.find("<uuid>"), gpu.size()));
    gpus.push_back({.minor = static_cast<uint32_t>(*minor),
                    .uuid = std::string(uuid.starts_with("GPU-") ? uuid : ""),
                    .fault = fault_in(gpu),
                    .busy_percent = number_at(whole, {"utilization", "gpu_util"}),
                    .used_mb = number_at(whole, {"fb_memory_usage", "used"}),
                    .total_mb = number_at(whole, {"fb_memory_usage", "total"})});
  }
  return gpus;
}

}  // namespace heddle
