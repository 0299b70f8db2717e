#include "actors/agent/gpus/gpu_report.h"

#include <gmock/gmock.h>

#include <string>

namespace heddle {
namespace {

std::string report_with(const std::string& more) {
  return "<nvidia_smi_log><attached_gpus>1</attached_gpus>\n<gpu id=\"0:1\">"
         "<mig_devices><fb_memory_usage><used>1 MiB</used></fb_memory_usage></mig_devices>"
         "<uuid>GPU-a</uuid>\n<minor_number> 3 </minor_number>"
         "<fb_memory_usage><total>80 MiB</total><used>7 MiB</used></fb_memory_usage>"
         "<utilization><gpu_util>N/A</gpu_util></utilization>" +
         more + "</gpu></nvidia_smi_log>";
}

TEST(GpuReport, GivesTheWholeDevicesFiguresAndNoneThatAreUnknown) {
  const std::vector<Gpu> gpus = parse_gpu_report(report_with(""));
  ASSERT_EQ(gpus.size(), 1U);
  EXPECT_THAT(gpus[0], testing::FieldsAre(3, "GPU-a", "", std::nullopt, 7, 80));
  EXPECT_THAT(parse_gpu_report("NVIDIA-SMI has failed"), testing::IsEmpty());
}

TEST(GpuReport, OnlyAnErrorSinceTheDriverWasLoadedIsAFault) {
  const auto fault_with = [](const std::string& more) {
    return parse_gpu_report(report_with(more)).at(0).fault;
  };
  const auto errors = [](const std::string& recent, const std::string& ever) {
    return "<ecc_errors><volatile>" + recent + "</volatile><aggregate>" + ever +
           "</aggregate></ecc_errors>";
  };
  for (const char* error : {"<dram_uncorrectable>2</dram_uncorrectable>",
                            "<double_bit><total>1</total></double_bit>"}) {
    EXPECT_NE(fault_with(errors(error, error)), "");
    EXPECT_EQ(fault_with(errors("<single_bit><total>9</total></single_bit>", error)), "");
  }
  EXPECT_NE(fault_with("<remapped_row_failure>Yes</remapped_row_failure>"), "");
  EXPECT_EQ(fault_with("<remapped_row_failure>No</remapped_row_failure>"), "");
  EXPECT_NE(fault_with("<fan_speed>GPU is lost</fan_speed>"), "");
}

}  // namespace
}  // namespace heddle
