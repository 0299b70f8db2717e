#include "actors/simulation/invariant_checker.h"

#include <gmock/gmock.h>

namespace heddle {
namespace {

TEST(InvariantChecker, ReportsAContainerThatStartsAgainEvenAfterItHasEnded) {
  ContainerRecord record = new_record({}, {7});
  ContainerRecord other = new_record({}, {8});
  record.phase = other.phase = ContainerPhase::RUNNING;
  InvariantChecker checker;
  checker.saw_program("a:1", record);
  checker.saw_program("a:1", other);
  record.phase = ContainerPhase::FINISHED;
  checker.saw_program("a:1", record);
  EXPECT_THAT(checker.violations(), testing::IsEmpty());

  record.phase = ContainerPhase::RUNNING;
  checker.saw_program("b:1", record);
  EXPECT_THAT(checker.violations(), testing::ElementsAre(record.name() + " started twice"));
}

}  // namespace
}  // namespace heddle
