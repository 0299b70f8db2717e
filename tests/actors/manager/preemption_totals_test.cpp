#include "actors/manager/preemption_totals.h"

#include <gtest/gtest.h>

#include "actors/runtime/wire_values.h"

namespace heddle {

namespace {

TEST(PreemptionTotals, CountResourceSecondsAsYarnDoes) {
  PreemptionTotals totals;
  totals.add({{"memory-mb", 2048}, {"vcores", 2}}, std::chrono::milliseconds(90'500), false);
  const auto message = Message::make<wire::Preempted>([&](auto out) { totals.write(out); });
  EXPECT_EQ(from_wire(message.as<wire::Preempted>().getResourceSeconds()),
            (NamedResources{{"memory-mb", 185'344}, {"vcores", 181}}));
}

}  // namespace

}  // namespace heddle
