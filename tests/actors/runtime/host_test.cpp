#include <gtest/gtest.h>

#include <future>
#include <semaphore>

#include "actors/runtime/caf/caf_host.h"
#include "actors/runtime/caf/timer_thread.h"
#include "actors/runtime/faults/fault_rules.h"
#include "actors/runtime/resender.h"
#include "actors/runtime/simulated/simulation.h"
#include "messages/internal/runtime.capnp.h"
#include "messages/public/values.capnp.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

const Address kEcho(ActorKind::queue, "echo");
const Address kTester(ActorKind::client, "tester");
constexpr int64_t kThrow = -1;
constexpr int64_t kStop = -2;
constexpr int64_t kStopIfIdle = -3;

Message number(int64_t value) {
  return Message::make<wire::Amount>([&](auto amount) { amount.setAmount(value); });
}

Message fault(wire::FaultKind kind, Duration span, const char* target = "queue",
              const std::function<void(wire::Fault::Builder)>& more = {}) {
  return Message::make<wire::Fault>([&](auto fault) {
    fault.setId(1);
    fault.setKind(kind);
    fault.setTarget(target);
    fault.setDurationMicros(span.count());
    if (more) more(fault);
  });
}

// Answers each number with the sum so far, and says 0 a minute after it starts.
class Summer : public Actor {
 public:
  explicit Summer(Context& context) : context_(context) {}

  void start() override { context_.send_after(1min, Message::make<wire::Tick>()); }

  void receive(const Address& /*from*/, const Message& message) override {
    const int64_t value =
        message.type() == kType<wire::Tick> ? -sum_ : message.as<wire::Amount>().getAmount();
    if (message.type() != kType<wire::Tick> && value == kThrow) throw std::runtime_error("boom");
    if (message.type() != kType<wire::Tick> && value == kStop) return context_.stop();
    if (message.type() != kType<wire::Tick> && value == kStopIfIdle) return context_.stop_if_idle();
    context_.send(kTester, number(sum_ += value));
  }

 private:
  Context& context_;
  int64_t sum_ = 0;
};

std::unique_ptr<Actor> summer(Context& context) { return std::make_unique<Summer>(context); }

class SimulatedHost : public testing::Test {
 protected:
  SimulatedHost() {
    host->open_port(kTester, [this](const Address&, const Message& message) {
      heard.push_back(message.as<wire::Amount>().getAmount());
    });
    host->spawn(kEcho, summer);
  }

  void post(Message message) { host->post(kTester, kEcho, std::move(message)); }

  Simulation simulation{1};
  bool exited = false;
  std::unique_ptr<Host> host = simulation.start_process("test", [this] { exited = true; });
  std::vector<int64_t> heard;
};

using Numbers = std::vector<int64_t>;

TEST_F(SimulatedHost, AStalledActorsMailIsCountedAndThenHandledInOrder) {
  post(fault(wire::FaultKind::STALL, 3s));
  for (const int64_t value : {1, 2, 3}) post(number(value));
  simulation.run_for(2s);
  EXPECT_EQ(heard, Numbers{});
  EXPECT_EQ(host->mailbox_depth(ActorKind::queue), 3);
  simulation.run_for(2s);
  EXPECT_EQ(heard, (Numbers{1, 3, 6}));
  EXPECT_EQ(host->mailbox_depth(ActorKind::queue), 0);
}

TEST_F(SimulatedHost, ALiftedStallEndsAtOnce) {
  post(fault(wire::FaultKind::STALL, 30s));
  post(number(1));
  post(fault(wire::FaultKind::STALL, 0s));
  simulation.run_for(1s);
  EXPECT_EQ(heard, Numbers{1});
}

TEST_F(SimulatedHost, ADropLosesMailUntilItExpires) {
  post(fault(wire::FaultKind::DROP, 1s));
  post(number(1));
  simulation.run_for(2s);
  post(number(2));
  simulation.run_for(1s);
  EXPECT_EQ(heard, Numbers{2});
  EXPECT_EQ(host->mailbox_depth(ActorKind::queue), 0);
}

TEST_F(SimulatedHost, ADropSparesOtherSendersAndOtherTypes) {
  post(fault(wire::FaultKind::DROP, 9s, "queue", [](auto out) { out.setSender("node:a"); }));
  post(fault(wire::FaultKind::DROP, 9s, "queue",
             [](auto out) { out.setMessageTypeId(kType<wire::Program>); }));
  host->post(Address(ActorKind::node, "a"), kEcho, number(1));
  host->post(Address(ActorKind::node, "b"), kEcho, number(2));
  post(Message::make<wire::Program>());
  simulation.run_for(1s);
  EXPECT_EQ(heard, Numbers{2});
  EXPECT_EQ(simulation.crashes(), std::vector<std::string>{});
}

TEST_F(SimulatedHost, ADropWithAProbabilityLosesThatShare) {
  post(fault(wire::FaultKind::DROP, 9s, "queue", [](auto out) { out.setProbability(0.25); }));
  for (int sent = 0; sent < 2000; ++sent) post(number(1));
  simulation.run_for(1s);
  EXPECT_NEAR(static_cast<double>(heard.size()), 1500, 80);
}

TEST_F(SimulatedHost, DelayedMailKeepsItsSendersOrderAndLetsOthersPass) {
  post(fault(wire::FaultKind::DELAY, 1s, "queue", [](auto out) {
    out.setSender("client");
    out.setDelayMicros(5'000'000);
  }));
  post(number(1));
  simulation.run_for(2s);
  post(number(10));
  host->post(Address(ActorKind::node, "a"), kEcho, number(100));
  simulation.run_for(2s);
  EXPECT_EQ(heard, Numbers{100});
  EXPECT_EQ(host->mailbox_depth(ActorKind::queue), 2);
  simulation.run_for(2s);
  EXPECT_EQ(heard, (Numbers{100, 101, 111}));
  EXPECT_EQ(host->mailbox_depth(ActorKind::queue), 0);
}

TEST_F(SimulatedHost, ALiftedDelayHandsOverWhatItHeld) {
  post(
      fault(wire::FaultKind::DELAY, 1h, "queue", [](auto out) { out.setDelayMicros(50'000'000); }));
  post(number(1));
  post(fault(wire::FaultKind::DELAY, 0s));
  simulation.run_for(1s);
  EXPECT_EQ(heard, Numbers{1});
}

TEST_F(SimulatedHost, RepeatedMailIsHandledTwice) {
  post(fault(wire::FaultKind::REPEAT, 1s));
  post(number(3));
  simulation.run_for(2s);
  post(number(1));
  simulation.run_for(1s);
  EXPECT_EQ(heard, (Numbers{3, 6, 7}));
  EXPECT_EQ(host->mailbox_depth(ActorKind::queue), 0);
}

TEST_F(SimulatedHost, AFaultStrikesActorsThatStartWhileItLastsForTheTimeThatItHasLeft) {
  host->post(kTester, kFaultPort, fault(wire::FaultKind::STALL, 5s, "node"));
  simulation.run_for(3s);
  const Address late(ActorKind::node, "late");
  host->spawn(late, summer);
  host->post(kTester, late, number(1));
  simulation.run_for(1900ms);
  EXPECT_EQ(heard, Numbers{});
  simulation.run_for(200ms);
  EXPECT_EQ(heard, Numbers{1});
}

TEST_F(SimulatedHost, AFaultFromALinkStrikesNothingInAManager) {
  host->post(Address(ActorKind::link, "a"), kEcho, fault(wire::FaultKind::DROP, 1h));
  simulation.run_for(1s);
  post(number(1));
  simulation.run_for(1s);
  EXPECT_EQ(heard, Numbers{1});
}

TEST_F(SimulatedHost, APausedProcessDoesAllThatItMissedInOrder) {
  simulation.pause(*host, 3s);
  post(number(1));
  simulation.after(1s, *host, [this] { heard.push_back(-7); });
  simulation.run_for(2s);
  post(number(2));
  EXPECT_EQ(heard, Numbers{});
  simulation.run_for(2s);
  EXPECT_EQ(heard, (Numbers{1, -7, 3}));
}

TEST_F(SimulatedHost, AFaultForAnotherActorDoesNothing) {
  post(fault(wire::FaultKind::DROP, 1s, "queue:other"));
  post(number(1));
  simulation.run_for(1s);
  EXPECT_EQ(heard, Numbers{1});
}

TEST_F(SimulatedHost, ACrashLosesStateAndTimersButNotMail) {
  post(number(5));
  post(number(kThrow));
  post(number(2));
  simulation.run_for(1h);
  EXPECT_EQ(heard, (Numbers{5, 2, 0}));
  EXPECT_EQ(simulation.crashes(), std::vector<std::string>{"queue:echo threw: boom"});
  EXPECT_FALSE(exited);
}

TEST_F(SimulatedHost, ACrashOfAVitalActorEndsTheProcess) {
  const Address vital(ActorKind::scheduler);
  host->spawn(vital, summer, OnCrash::end_process);
  host->post(kTester, vital, fault(wire::FaultKind::CRASH, 1s, "scheduler"));
  simulation.run_for(1s);
  EXPECT_TRUE(exited);
}

TEST_F(SimulatedHost, AStoppedActorFreesItsAddressAndItsCount) {
  post(number(kStop));
  post(number(1));
  simulation.run_for(1s);
  EXPECT_EQ(heard, Numbers{});
  EXPECT_EQ(host->mailbox_depth(ActorKind::queue), 0);
  EXPECT_FALSE(host->post(kTester, kEcho, number(1)));
  EXPECT_TRUE(host->spawn(kEcho, summer));
}

TEST_F(SimulatedHost, AnActorThatStopsIfIdleGoesOnWhenItHasMail) {
  for (const int64_t value : Numbers{1, kStopIfIdle, 2}) post(number(value));
  simulation.run_for(1s);
  EXPECT_EQ(heard, (Numbers{1, 3}));
  EXPECT_TRUE(host->post(kTester, kEcho, number(kStopIfIdle)));
  simulation.run_for(1s);
  EXPECT_FALSE(host->post(kTester, kEcho, number(1)));
}

TEST_F(SimulatedHost, AnActorThatStopsIfIdleDoesSoOnceItsMailIsDropped) {
  post(number(kStopIfIdle));
  post(fault(wire::FaultKind::DROP, 10s));
  post(number(1));
  simulation.run_for(1s);
  EXPECT_FALSE(host->post(kTester, kEcho, number(1)));
}

TEST(CafHost, AnActorThatStopsIfIdleHandlesEveryMessageThatWasPosted) {
  class Counter : public Actor {
   public:
    Counter(Context& context, std::counting_semaphore<>& handled)
        : context_(context), handled_(handled) {}
    void receive(const Address& /*from*/, const Message& /*message*/) override {
      handled_.release();
      context_.stop_if_idle();
    }

   private:
    Context& context_;
    std::counting_semaphore<>& handled_;
  };
  std::counting_semaphore<> handled(0);
  const auto host = make_caf_host({.threads = 2});
  const auto counter = [&](Context& context) {
    return std::make_unique<Counter>(context, handled);
  };
  for (int round = 0; round < 2000; ++round) {
    while (!host->post(kTester, kEcho, number(1))) host->spawn(kEcho, counter);
    ASSERT_TRUE(handled.try_acquire_for(30s));
  }
}

TEST(CafHost, RunsTheSameActorThroughAStallAndACrash) {
  std::promise<void> done;
  Numbers heard;
  const auto host = make_caf_host({.faults_enabled = true, .log_level = LogLevel::error});
  host->open_port(kTester, [&](const Address&, const Message& message) {
    heard.push_back(message.as<wire::Amount>().getAmount());
    if (heard.size() == 3) done.set_value();
  });
  host->spawn(kEcho, summer);
  host->post(kTester, kEcho, fault(wire::FaultKind::STALL, 50ms));
  for (const int64_t value : Numbers{1, 2, kThrow, 4}) host->post(kTester, kEcho, number(value));
  ASSERT_EQ(done.get_future().wait_for(30s), std::future_status::ready);
  EXPECT_EQ(heard, (Numbers{1, 3, 4}));
}

TEST(CafHost, IgnoresFaultsUnlessTheyAreEnabled) {
  std::promise<void> answered;
  const auto host = make_caf_host({});
  host->open_port(kTester, [&](const Address&, const Message&) { answered.set_value(); });
  host->spawn(kEcho, summer);
  host->post(kTester, kEcho, fault(wire::FaultKind::DROP, 1h));
  host->post(kTester, kEcho, number(1));
  EXPECT_EQ(answered.get_future().wait_for(30s), std::future_status::ready);
}

TEST(TimerThread, RingsInOrderOfDeadlineAndNeverEarly) {
  using Clock = std::chrono::steady_clock;
  std::vector<Duration> rung;
  std::promise<void> done;
  const Clock::time_point began = Clock::now();
  TimerThread<Duration> timers(
      [&](Duration delay) {
        EXPECT_GE(Clock::now() - began, delay);
        rung.push_back(delay);
        if (rung.size() == 2) done.set_value();
      },
      [](Duration) { return false; });
  // The thread is asleep for the first when sooner ones come, and ends without it.
  for (const Duration delay : {Duration(1h), Duration(5ms), Duration(300ms)}) {
    timers.add(delay, delay);
  }
  ASSERT_EQ(done.get_future().wait_for(1min), std::future_status::ready);
  EXPECT_EQ(rung, (std::vector<Duration>{5ms, 300ms}));
}

TEST(TimerThread, DropsPointlessItemsEarlyAndKeepsTheOthers) {
  using Item = std::shared_ptr<bool>;
  const Item pointless = std::make_shared<bool>(true);
  const Item wanted = std::make_shared<bool>(false);
  TimerThread<Item> timers([](Item&) {}, [](const Item& item) { return *item; });
  for (int added = 0; added < 20'000; ++added) {
    timers.add(1h + 1ms * added, added % 200 == 0 ? wanted : pointless);
  }
  EXPECT_LT(pointless.use_count(), 500);
  EXPECT_EQ(wanted.use_count(), 101);
}

TEST(Message, HoldsNothingOfOneThatWasAbandonedOrMadeMeanwhile) {
  EXPECT_ANY_THROW(Message::make<wire::Amount>([](auto amount) {
    amount.setAmount(7);
    throw std::runtime_error("abandoned");
  }));
  const auto outer = Message::make<wire::Amount>([](auto amount) {
    amount.setType("outer");
    EXPECT_EQ(number(9).as<wire::Amount>().getAmount(), 9);
  });
  EXPECT_EQ(view(outer.as<wire::Amount>().getType()), "outer");
  EXPECT_EQ(outer.as<wire::Amount>().getAmount(), 0);
}

TEST(Message, SurvivesItsBytesWhateverItsSize) {
  for (const size_t size : {size_t{3}, size_t{100'000}}) {
    const std::string text(size, 'x');
    const auto sent = Message::make<wire::Amount>([&](auto amount) { amount.setType(text); });
    const auto received = Message::from_bytes(sent.type(), sent.bytes());
    EXPECT_EQ(view(received.as<wire::Amount>().getType()), text);
  }
}

TEST(Message, RefusesBytesThatPointPastTheirEnd) {
  const auto sent =
      Message::make<wire::Amount>([&](auto amount) { amount.setType(std::string(64, 'x')); });
  EXPECT_ANY_THROW(Message::from_bytes(sent.type(), sent.bytes().first(32)));
}

}  // namespace
}  // namespace heddle
