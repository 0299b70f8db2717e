#include "actors/agent/isolation/kernel_stats.h"

#include <gtest/gtest.h>

namespace heddle {
namespace {

// Of 10,000 MiB.
std::string meminfo_with(int64_t available_mb) {
  return "MemTotal:       10240000 kB\nMemFree:  1 kB\nMemAvailable:   " +
         std::to_string(available_mb << 10) + " kB\n";
}

MemoryPressure memory_pressure_in(const std::string& meminfo, const std::string& stalls) {
  return memory_pressure_of(machine_memory_in(meminfo, stalls));
}

TEST(MemoryPressure, BrakesBelowEightPercentAvailableAndEvictsBelowFour) {
  EXPECT_FALSE(memory_pressure_in(meminfo_with(800), "").high);
  EXPECT_TRUE(memory_pressure_in(meminfo_with(799), "").high);
  EXPECT_EQ(memory_pressure_in(meminfo_with(400), "").shortfall_mb, 0);
  EXPECT_EQ(memory_pressure_in(meminfo_with(150), "").shortfall_mb, 250);
}

TEST(MemoryPressure, BrakesWhileEveryTaskStallsOnMemory) {
  const std::string some = "some avg10=55.00 avg60=1.00 avg300=0.00 total=1\n";
  EXPECT_FALSE(memory_pressure_in(meminfo_with(5000), some + "full avg10=9.99 avg60=50.00\n").high);
  EXPECT_TRUE(memory_pressure_in(meminfo_with(5000), some + "full avg10=10.20 avg60=0.00\n").high);
}

}  // namespace
}  // namespace heddle
