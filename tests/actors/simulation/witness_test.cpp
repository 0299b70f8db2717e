#include "actors/simulation/witness.h"

#include <gmock/gmock.h>

namespace heddle {
namespace {

TEST(Witness, ReportsAContainerThatStartsAgainEvenAfterItHasEnded) {
  ContainerRecord record{.id = {7}, .phase = ContainerPhase::RUNNING};
  const ContainerRecord other{.id = {8}, .phase = ContainerPhase::RUNNING};
  Witness witness;
  witness.saw_program("a:1", record);
  witness.saw_program("a:1", other);
  record.phase = ContainerPhase::FINISHED;
  witness.saw_program("a:1", record);
  EXPECT_THAT(witness.violations(), testing::IsEmpty());

  record.phase = ContainerPhase::RUNNING;
  witness.saw_program("b:1", record);
  EXPECT_THAT(witness.violations(), testing::ElementsAre(record.name() + " started twice"));
}

}  // namespace
}  // namespace heddle
