#pragma once

#include "tests/actors/simulation/manager_scenario.h"
#include "tests/actors/simulation/master_calls.h"

namespace heddle {

using testing::SizeIs;

inline constexpr const char* kRoomForMasters = ".maximum-am-resource-percent=1;";

// The test plays the master of the application submitted last.
class MasterScenario : public ManagerScenario {
 protected:
  const Message& call(Message request, const char* user = "ana") {
    replies.push_back(cluster->call_and_wait(user, std::move(request)));
    if (!replies.back()) throw std::runtime_error("no reply");
    return replies.back();
  }

  static std::optional<wire::RefusalKind> refusal_in(const Message& reply) {
    if (reply.type() != kType<wire::Reply> || !reply.as<wire::Reply>().isRefusal())
      return std::nullopt;
    return reply.as<wire::Reply>().getRefusal().getKind();
  }

  void submit_master(
      const char* queue = "",
      const std::function<void(wire::MasterSpec::Builder)>& fill = [](auto) {}) {
    attempt = {from_wire(ask([](auto out) { out.setNewApplication(); }).getApplicationId())};
    ASSERT_EQ(refusal_in(call(master_submission(attempt.application, queue, fill))), std::nullopt);
    simulation.run_for(100ms);
  }

  wire::MasterRegistered::Reader register_master() {
    response_id = 0;
    return call(registration_of(attempt)).as<wire::MasterRegistered>();
  }

  wire::Allocation::Reader allocate(const AllocateCall& what = {}) {
    const auto allocation = call(allocate_of(attempt, response_id, what)).as<wire::Allocation>();
    response_id = allocation.getResponseId();
    return allocation;
  }

  std::vector<uint64_t> launch(int32_t count) {
    std::vector<uint64_t> ids;
    for (const auto granted : allocate({.rows = {{count}}}).getGranted()) {
      start_on_agent(*cluster, attempt.application, cluster->manager()->epoch().timestamp, granted);
      ids.push_back(granted.getId());
    }
    simulation.run_for(100ms);
    return ids;
  }

  template <class Fill>
  const Message& change(Fill fill, const char* user = "ana") {
    return call(Message::make<wire::ApplicationChange>([&](wire::ApplicationChange::Builder out) {
                  to_wire(attempt.application, out.initApplication());
                  fill(out);
                }),
                user);
  }

  void fail_attempt() {
    change([this](auto out) { out.setFailAttempt(attempt.number); });
    ++attempt.number;
    simulation.run_for(1s);
  }

  wire::ApplicationReport::Reader report() { return status(attempt.application); }
  size_t held() { return cluster->scheduler()->containers_of(attempt.application).size(); }

  AttemptId attempt;
  int32_t response_id = 0;
};

}  // namespace heddle
