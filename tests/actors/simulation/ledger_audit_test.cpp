#include "actors/manager/scheduler/ledger_audit.h"

#include <gmock/gmock.h>

#include "actors/manager/addresses.h"
#include "actors/runtime/simulated/simulation.h"
#include "messages/internal/runtime.capnp.h"
#include "messages/public/client.capnp.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

// Any message but its own timer's is a change of the ledger.
class AuditedActor final : public Actor {
 public:
  AuditedActor(Context& context, LedgerAudit::Recount recount)
      : alarm(context), audit(context, alarm, 10s), recount_(std::move(recount)) {}

  void receive(const Address& /*from*/, const Message& message) override {
    message.type() == kType<wire::Tick> ? alarm.rang() : audit.ledger_changed();
    audit.run_if_due(recount_);
  }

  Alarm alarm;
  LedgerAudit audit;

 private:
  LedgerAudit::Recount recount_;
};

class TheAudit : public testing::Test {
 protected:
  TheAudit() {
    simulation.set_log([this](LogLevel level, std::string_view line) {
      if (level == LogLevel::error) errors.emplace_back(line);
    });
    host->open_port(kMetrics, [this](const Address&, const Message& event) {
      events.emplace_back(view(event.as<wire::Event>().getKind()));
    });
    host->spawn(kScheduler, [this](Context& context) {
      auto made = std::make_unique<AuditedActor>(context, [this] {
        simulation.run_for(takes);
        return findings;
      });
      audit = &made->audit;
      return made;
    });
  }

  void change(int times, Duration gap) {
    for (int time = 0; time < times; ++time) {
      host->post(kAdmin, kScheduler, Message::make<wire::LinkUp>());
      simulation.run_for(gap);
    }
  }

  Simulation simulation{1};
  std::unique_ptr<Host> host = simulation.start_process("manager");
  const LedgerAudit* audit = nullptr;
  Duration takes{};
  std::vector<std::string> findings;
  std::vector<std::string> errors;
  std::vector<std::string> events;
};

TEST_F(TheAudit, RunsOnceAnIntervalAndNotAtAllWhileNothingChanges) {
  change(25, 1s);
  EXPECT_EQ(audit->audits(), 3U);
  simulation.run_for(1h);
  EXPECT_EQ(audit->audits(), 4U);
  EXPECT_EQ(audit->failures(), 0U);
  EXPECT_THAT(errors, testing::IsEmpty());
}

TEST_F(TheAudit, RestsAThousandTimesAsLongAsItTook) {
  takes = 50ms;
  change(17, 7s);
  EXPECT_EQ(audit->audits(), 3U);
}

TEST_F(TheAudit, CountsAndLogsEachFailureAndMakesAnEventOfTheFirst) {
  findings = {"root.a has used recorded as 1, but a recount gives 2."};
  change(15, 1s);
  EXPECT_EQ(audit->failures(), 2U);
  EXPECT_THAT(errors, testing::ElementsAre(testing::HasSubstr(findings[0]),
                                           testing::HasSubstr(findings[0])));
  EXPECT_THAT(events, testing::ElementsAre("audit_failed"));
}

}  // namespace
}  // namespace heddle
