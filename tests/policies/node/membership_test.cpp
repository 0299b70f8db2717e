#include "policies/node/membership.h"

#include <gmock/gmock.h>

namespace heddle {
namespace {

using namespace std::chrono_literals;

Membership registered(const Membership& before, uint64_t instance, bool drained = false) {
  return after_registration(before, {.instance = instance}, drained, Time{9s},
                            [&] { return before.generation + 1; });
}

TEST(Membership, OnlyAMemberOfTheSameInstanceKeepsItsGeneration) {
  Membership member = registered({}, 7);
  EXPECT_TRUE(member.member());
  EXPECT_EQ(registered(member, 7).generation, 1U);
  EXPECT_EQ(registered(member, 8).generation, 2U);
  member.left_at = Time{1s};
  EXPECT_EQ(registered(member, 7).generation, 2U);
}

TEST(Membership, ADrainKeepsOutOnlyANodeThatIsNotAMember) {
  EXPECT_TRUE(registered(registered({}, 7), 7, true).member());
  EXPECT_EQ(registered({}, 7, true).left_at, Time{9s});
  const Membership drained{.known = true, .generation = 4, .left_at = Time{1s}};
  EXPECT_EQ(registered(drained, 0, true), drained);
}

TEST(Membership, AContainerIsCalledLostOnlyOnceThatIsStored) {
  const Membership member = registered({}, 7);
  EXPECT_EQ(route_order(member, true, true, 1), OrderRoute::relay);
  EXPECT_EQ(route_order(member, true, false, 1), OrderRoute::wait);
  EXPECT_EQ(route_order(member, true, false, 2), OrderRoute::container_lost);
  EXPECT_EQ(route_order(member, false, true, 2), OrderRoute::wait);
}

TEST(Membership, ADrainWaitsThenStopsContainersThenLeavesRegardless) {
  using testing::FieldsAre;
  const Time deadline{60s};
  const DrainProgress busy{.closed = true, .needed = true, .has_containers = true};
  EXPECT_THAT(drain_step(busy, deadline, Time{59s}), FieldsAre(false, false, deadline));
  EXPECT_THAT(drain_step(busy, deadline, deadline), FieldsAre(true, false, Time{70s}));
  EXPECT_TRUE(drain_step(busy, deadline, Time{70s}).leave);
  EXPECT_TRUE(drain_step({.closed = true}, deadline, Time{}).leave);
  EXPECT_FALSE(drain_step({}, deadline, Time{}).leave);
}

}  // namespace
}  // namespace heddle
